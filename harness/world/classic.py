"""Classic control and OUSpread, whose whole state is a short vector."""

from functools import cache
from types import ModuleType
from typing import Any, ClassVar

import gymnasium
import numpy as np

from harness.config.env import EnvConfig
from harness.spec import Array
from harness.world import ou
from harness.world.generic import PickledSimulator
from harness.world.simulator import Simulator

CARTPOLE, ACROBOT, MOUNTAIN_CAR, PENDULUM, OU_SPREAD = range(5)
TASKS = {
    "CartPoleEnv": CARTPOLE,
    "AcrobotEnv": ACROBOT,
    "MountainCarEnv": MOUNTAIN_CAR,
    "PendulumEnv": PENDULUM,
    "OUSpread": OU_SPREAD,
}
LENGTH, RETURN, STATE = range(3)  # The columns of a row. The state takes all the rest.

_STATE_SIZES = {CARTPOLE: 4, ACROBOT: 4, MOUNTAIN_CAR: 2, PENDULUM: 2, OU_SPREAD: 1}
_REWARD_BOUNDS = {CARTPOLE: 1.0, ACROBOT: 1.0, MOUNTAIN_CAR: 1.0, PENDULUM: np.pi**2 + 0.1 * 8**2 + 0.001 * 2**2}
_DETERMINISTIC = "The start state is random, and the dynamics are deterministic."


def _place(env: Any, state: Array) -> Array:
    """Gymnasium's own reset options cannot set a velocity or leave the declared space, so set the attribute."""
    env.state = np.array(state, np.float64)
    observe = getattr(env, "_get_ob", None) or getattr(env, "_get_obs", None)
    return observe() if observe else env.state.astype(np.float32)


class ClassicSimulator(PickledSimulator):
    """Classic control with settings of the user's own, stepped by Gymnasium."""

    def __init__(self, config: EnvConfig, env: gymnasium.Env, time_limit: int | None) -> None:
        super().__init__(config, env, time_limit)
        self.state_size = _STATE_SIZES[TASKS.get(type(env).__name__, MOUNTAIN_CAR)]

    def natural_length(self) -> float | None:
        return np.inf if TASKS.get(type(self.env).__name__) == PENDULUM else None

    def start_from(self, state: Array) -> Array:
        return _place(self.env, state)

    def facts(self) -> dict[str, Any]:
        return {"stochasticity": _DETERMINISTIC}


@cache
def _kernels() -> ModuleType:
    from harness.world import kernels  # Planning builds simulators, and must not wait for Numba.

    return kernels


class ArraySimulator(Simulator):
    """A task at its registered settings. Gymnasium's object draws each start, and a compiled kernel steps `row`."""

    eval_width = 256
    stochastic = False

    def __init__(self, config: EnvConfig, env: Any, time_limit: int | None) -> None:
        self.task = TASKS[type(env).__name__]
        self.state_size = _STATE_SIZES[self.task]
        self.row = np.zeros(STATE + (len(env.state) if self.task == OU_SPREAD else self.state_size))
        super().__init__(config, env, time_limit)

    def natural_length(self) -> float | None:
        return {PENDULUM: np.inf, OU_SPREAD: ou.HORIZON}.get(self.task)

    @property
    def length(self) -> int:
        return int(self.row.item(LENGTH))

    @length.setter
    def length(self, length: int) -> None:
        self.row[LENGTH] = length

    @property
    def episode_return(self) -> float:
        return self.row.item(RETURN)

    @episode_return.setter
    def episode_return(self, value: float) -> None:
        self.row[RETURN] = value

    def reset(self, seed: int | None = None) -> Array:
        obs, row = self.env.reset(seed=seed)[0], self.row
        row[LENGTH] = row[RETURN] = 0.0
        row[STATE:] = self.env.state
        return obs

    def step(self, action: Any) -> tuple[Array, float, int]:
        obs = np.empty(self.spec.obs_shape, np.float32)
        choice = action if self.spec.num_actions else action[0]
        reward, bits = _kernels().step_one(self.task, self.limit or 0, self.row, float(choice), obs)
        return obs, reward, bits

    def play(self, actions: Array) -> Array:
        spec, choices = self.spec, actions.astype(float).ravel()
        return _kernels().step_many(self.task, self.limit or 0, spec.num_actions, self.row, choices, spec.obs_size)

    def start_from(self, state: Array) -> Array:
        self.row[STATE:] = state
        return _place(self.env, state)

    def save(self) -> Any:
        return self.row[STATE:].copy(), self.env.np_random.bit_generator.state

    def load(self, state: Any) -> None:
        self.row[STATE:], self.env.np_random.bit_generator.state = state

    def twin(self, seed: int) -> Simulator:
        """Shares Gymnasium's object, which matters only from a seed to the end of that reset."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), row=self.row.copy())
        return twin

    def render(self) -> Array:
        self.env.state = self.row[STATE:].copy()
        return self.env.render()

    def facts(self) -> dict[str, Any]:
        optimum = float(self.limit) if self.task == CARTPOLE and self.limit else None
        return {"stochasticity": _DETERMINISTIC, "reward_bound": _REWARD_BOUNDS[self.task], "optimal_return": optimum}


class SpreadSimulator(ArraySimulator):
    """OUSpread, whose state includes the episode's random draws."""

    stochastic = True
    known_policies: ClassVar = {"threshold": ou.threshold_policy, "optimal": ou.optimal_policy}

    def start_from(self, state: Array) -> Array:
        self.row[STATE] = state[0]
        return self.env.start_from(state)

    def reseed(self, seed: int) -> None:
        self.env.reseed(seed)
        self.env.draw_future(self.row[STATE:])

    def save(self) -> Any:
        return super().save(), self.env.sensor_noise and self.env.sensor.bit_generator.state

    def load(self, state: Any) -> None:
        super().load(state[0])
        if state[1]:
            self.env.sensor.bit_generator.state = state[1]

    def facts(self) -> dict[str, Any]:
        noise, whole = self.env.sensor_noise, (self.limit or ou.HORIZON) >= ou.HORIZON
        known = {"threshold": round(ou.expected_return(ou.THRESHOLD), 3), "optimal": round(ou.expected_return(), 3)}
        return {
            "observation": "The spread, its last change, the position and the time left."
            + (f" The first two carry noise of standard deviation {noise:g}." if noise else ""),
            "actions": "Short, flat or long.",
            "termination": f"Episodes terminate after {ou.HORIZON} steps.",
            "stochasticity": "The spread is an Ornstein-Uhlenbeck process, which actions do not move.",
            "optimal_return": known["optimal"] if whole and not noise else None,
            "references": known if whole else {},
        }
