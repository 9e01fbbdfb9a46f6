"""Trading the spread of an Ornstein-Uhlenbeck process: a small task whose optimum is known.

The task is that of the OU spread study in github.com/ingvor-restrat/jormungandr, and gives its paths for its seeds.
"""

import math
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from harness.spec import Array

REVERSION = 0.18
VOLATILITY = 0.35
HORIZON = 32
SCALE = VOLATILITY / math.sqrt(1 - (1 - REVERSION) ** 2)  # The spread's stationary standard deviation.
START_BOUND = 2.8 * SCALE
TRADING_COST = 0.035
HOLDING_COST = 0.004
THRESHOLD = 0.65
PUBLISHED_SEEDS = tuple(70_260_805 + 10_007 * path for path in range(16))
_SENSOR_SEED_OFFSET = 70_000_019

# The state holds the spread, its last change, the position and the time, then this episode's random draws.
SHOCKS = 4
SENSOR = SHOCKS + HORIZON  # Two for each observation.
_GRID = np.linspace(-5, 5, 401)  # Of spreads, in units of `SCALE`.
_POSITIONS = np.array([-1.0, 0.0, 1.0])


def advance(state: Array, action: float, obs: Array) -> float:
    """Move `state` on by one step, write its observation to `obs`, and give the reward. Numba compiles this too."""
    position, time = action - 1.0, int(state[3]) + 1
    change = -REVERSION * state[0] + VOLATILITY * state[SHOCKS + time - 1]
    reward = position * change / SCALE - TRADING_COST * abs(position - state[2]) - HOLDING_COST * abs(position)
    state[0], state[1], state[2], state[3] = state[0] + change, change, position, time
    obs[0] = state[0] / SCALE + state[SENSOR + 2 * time]
    obs[1] = change / SCALE + state[SENSOR + 2 * time + 1]
    obs[2] = position
    obs[3] = (HORIZON - time) / HORIZON
    return reward


class OUSpread(gymnasium.Env):
    """Go short (0), flat (1) or long (2) for 32 steps. Observes the spread, its last change, position and time left.

    `sensor_noise` is the standard deviation of noise on the first two. It never changes the path or the rewards.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012
    state_size = 1

    def __init__(self, sensor_noise: float = 0.0, render_mode: str | None = None) -> None:
        if not 0 <= sensor_noise < math.inf:
            raise ValueError(f"sensor_noise={sensor_noise} must be a standard deviation, 0 or above")
        self.sensor_noise, self.render_mode = sensor_noise, render_mode
        low, high = np.array([[-np.inf, -np.inf, -1, 0], [np.inf, np.inf, 1, 1]], np.float32)
        self.observation_space = spaces.Box(low, high)
        self.action_space = spaces.Discrete(3)
        self.state = np.zeros(SENSOR + 2 * (HORIZON + 1))
        self.sensor = np.random.default_rng()
        self.frame: Array | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            self.reseed(seed)
        spread = min(max(SCALE * self.np_random.standard_normal(), -START_BOUND), START_BOUND)
        self.state[:SHOCKS] = 0
        self.draw_future(self.state)
        return self.start_from([spread]), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if action not in (0, 1, 2):
            raise ValueError(f"{action} is not an action. Choose 0 (short), 1 (flat) or 2 (long).")
        obs = np.empty(4, np.float32)
        reward = advance(self.state, float(action), obs)
        return obs, float(reward), bool(self.state[3] == HORIZON), False, {}

    def start_from(self, state: Any) -> Array:
        """Set the spread of an episode that has just begun."""
        self.state[0] = state[0]
        return np.array([state[0] / SCALE + self.state[SENSOR], self.state[SENSOR + 1], 0, 1], np.float32)

    def reseed(self, seed: int) -> None:
        super().reset(seed=seed)
        if self.sensor_noise:
            self.sensor = np.random.default_rng(seed + _SENSOR_SEED_OFFSET)

    def draw_future(self, state: Array) -> None:
        self.np_random.standard_normal(out=state[SHOCKS + int(state[3]) : SENSOR])
        if self.sensor_noise:
            state[SENSOR:] = self.sensor.normal(0, self.sensor_noise, len(state) - SENSOR)

    def render(self) -> Any:
        """A bar for the spread at each step drawn so far: orange if it was held short, grey if flat, blue if long."""
        if self.frame is None or not self.state[3]:
            self.frame = np.full((200, 10 * (HORIZON + 1), 3), 255, np.uint8)
        top, bottom = sorted((100, int(np.clip(100 - 25 * self.state[0] / SCALE, 0, 200))))
        left, colours = 10 * int(self.state[3]), ((213, 94, 0), (150, 150, 150), (0, 114, 178))
        self.frame[top:bottom, left : left + 9] = colours[int(self.state[2]) + 1]
        self.frame[100] = 0
        return self.frame.copy()


def threshold_policy(obs: Array) -> Array:
    """The study's reference: against the spread when it is far out, otherwise flat. [..., 4] to [...]."""
    return 1 + (obs[..., 0] < -THRESHOLD).astype(np.int64) - (obs[..., 0] > THRESHOLD)


def optimal_policy(obs: Array) -> Array:
    """The best action for a noise-free observation, undiscounted. [..., 4] to [...]."""
    steps_left = np.rint(obs[..., 3] * HORIZON).astype(int)
    cell = np.rint(np.interp(obs[..., 0], _GRID, np.arange(len(_GRID)))).astype(int)
    return _action_values(None)[steps_left - 1, cell, np.rint(obs[..., 2]).astype(int) + 1].argmax(axis=-1)


def expected_return(threshold: float | None = None) -> float:
    """Of the policy that trades beyond `threshold`, or of the optimal policy, with noise-free observations."""
    starts = np.interp(_GRID.clip(-START_BOUND / SCALE, START_BOUND / SCALE), _GRID, _first_values(threshold))
    return float(np.average(starts, weights=np.exp(-(_GRID**2) / 2)))


def _first_values(threshold: float | None) -> Array:
    return _values(_action_values(threshold)[-1], threshold)[:, 1]


def _values(action_values: Array, threshold: float | None) -> Array:
    if threshold is None:
        return action_values.max(axis=-1)
    short = np.clip(0.5 + (_GRID - threshold) / (_GRID[1] - _GRID[0]), 0, 1)  # A cell on the threshold is shared.
    return np.einsum("zpa,az->zp", action_values, [short, 1 - short - short[::-1], short[::-1]])


@cache
def _action_values(threshold: float | None) -> Array:
    """By backward induction: [steps left - 1, spread, position, action]."""
    moves = np.exp(-(((_GRID - (1 - REVERSION) * _GRID[:, None]) * SCALE / VOLATILITY) ** 2) / 2)
    moves /= moves.sum(axis=1, keepdims=True)
    costs = TRADING_COST * abs(_POSITIONS - _POSITIONS[:, None]) + HOLDING_COST * abs(_POSITIONS)
    rewards = -REVERSION * _GRID[:, None, None] * _POSITIONS - costs
    stages = [rewards]
    while len(stages) < HORIZON:
        stages.append(rewards + (moves @ _values(stages[-1], threshold))[:, None, :])
    return np.array(stages)
