"""One copy of an environment, in the terms of a `Spec`. Subclasses know how to capture its state."""

import math
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np

from harness.config.env import EnvConfig
from harness.spec import Array, Spec
from harness.world import contract
from harness.world.sources import Footprint, Sources
from harness.world.spaces import plain, translate_actions, translate_observations

# What a step can report, as bits.
TERMINATED = 1
TRUNCATED = 2
LIFE_LOST = 4  # An ending for the agent, though not for the ledger.
FAULT = 8  # The observation or the reward was not finite.
OVER = TERMINATED | TRUNCATED
NO_VALUE = TERMINATED | LIFE_LOST
_ENDINGS = {(False, False): 0, (False, True): TRUNCATED, (True, False): TERMINATED, (True, True): TERMINATED}


class Snapshot(NamedTuple):
    """A moment of one environment, its random generator included. Picklable, and never changed by use."""

    state: Any
    obs: Array
    length: int  # Steps since the episode's real start.
    episode_return: float  # Raw, since that start.
    over: bool = False  # The episode has ended, so there is nothing to go on from.


class Simulator(ABC):
    """Keeps the time limit and the episode's raw return, so that Gymnasium's wrappers are not needed."""

    snapshots = True  # Is going back to a saved state exact and quick?
    stochastic = True  # Might `step` draw random numbers?
    reusable = True  # Does a seeded reset erase all history?
    eval_width = 10  # How many episodes of one run's evaluation are played side by side.
    packages: ClassVar[tuple[str, ...]] = ()  # What lies below Gymnasium.
    known_policies: ClassVar[dict[str, Callable[[Array], Array]]] = {}  # Those named in its card's `references`.
    state_size: int | None = None  # How many numbers `start_from` takes. None if it is not offered.
    seed = 0  # That of the run that it was made for.
    code = Sources()
    footprint: Footprint | None = None  # None where neither the user's code nor their files take part.

    def __init__(self, config: EnvConfig, env: gymnasium.Env, time_limit: int | None) -> None:
        self.config = config
        self.env: Any = env
        contract.check_spaces(env)
        self.observations = translate_observations(env.observation_space)
        self.actions = translate_actions(env.action_space)
        fixed = min(self.natural_length() or 0, time_limit or math.inf)
        timing: Any = {"time_limit": int(fixed), "fixed_length": True} if 0 < fixed < math.inf else {}
        self.spec = Spec(**self.observations.spec, **self.actions.spec, **({"time_limit": time_limit} | timing))
        self.limit = time_limit
        self.length = 0
        self.episode_return = 0.0
        self.intact = True  # False if unpickling did not bring back the saved state.

    def natural_length(self) -> float | None:
        """How long every episode would last with no time limit, which may be infinite. None if it varies."""
        return None

    def reset(self, seed: int | None = None) -> Array:
        self.length, self.episode_return = 0, 0.0
        return self.observations.convert(contract.reset(self.env, seed))

    def step(self, action: Any) -> tuple[Array, float, int]:
        """The observation, the raw reward and the step's bits."""
        result = self.env.step(self.actions.convert(action))
        try:
            obs, reward, terminated, truncated, _ = result
            reward, bits = float(reward), _ENDINGS[terminated, truncated]
        except (TypeError, ValueError, KeyError, RuntimeError):
            obs, reward, terminated, truncated = contract.read_step(result)
            bits = _ENDINGS[terminated, truncated]
        self.length += 1
        if self.length == self.limit and not bits:
            bits = TRUNCATED
        if not math.isfinite(reward):
            reward, bits = 0.0, FAULT
        self.episode_return += reward
        return self.observations.convert(obs), reward, bits

    def play(self, actions: Array) -> Array:
        """The raw rewards of `actions`, up to the first step that reports anything."""
        rewards = []
        for action in actions:
            _, reward, bits = self.step(self.as_action(action))
            rewards.append(reward)
            if bits:
                break
        return np.array(rewards)

    def as_action(self, action: Any) -> Any:
        """One action from a caller, in the form that `step` takes."""
        if not self.spec.num_actions:
            return np.asarray(action, np.float32).reshape(self.spec.action_size)
        if not 0 <= action < self.spec.num_actions:
            raise ValueError(f"Action {action} does not exist.")
        return int(action)

    def next_life(self) -> Array:
        """What to act on after a step that reported only `LIFE_LOST`."""
        raise NotImplementedError

    def start_from(self, state: Array) -> Array:
        """Move an episode that has just been reset to `state`, and give its observation."""
        return self.observations.convert(self.env.get_wrapper_attr("start_from")(state))

    def reseed(self, seed: int) -> None:
        """Give the present state another random future."""
        self.env.np_random = np.random.default_rng(seed)

    def snapshot(self, obs: Array, over: bool = False) -> Snapshot:
        return Snapshot(self.save(), obs.copy(), self.length, self.episode_return, over)

    def restore(self, snapshot: Snapshot) -> None:
        self.load(snapshot.state)
        self.length, self.episode_return = snapshot.length, snapshot.episode_return

    @abstractmethod
    def save(self) -> Any:
        """The environment's whole state, as a picklable value that shares nothing with it."""

    @abstractmethod
    def load(self, state: Any) -> None: ...

    def witness(self) -> Array:
        """Something read from the environment itself, to compare before saving and after loading."""
        return np.empty(0)

    def limit_episodes(self, steps: int) -> None:
        self.limit = steps

    def twin(self, seed: int) -> "Simulator":
        """Another copy, for episodes that each begin with a seeded reset."""
        return _build(self.config, seed)

    def render(self) -> Array:
        return self.env.render()

    def facts(self) -> dict[str, Any]:
        """Entries of the protocol card that differ from the general ones."""
        return {}

    def spaces(self) -> tuple[gymnasium.Space, gymnasium.Space]:
        """The task's own, of observations and of actions."""
        return plain(self.env.observation_space), plain(self.env.action_space)

    def card(self) -> dict[str, Any]:
        """What it can say of itself on the protocol card."""
        wrappers = [type(layer).__name__ for layer in layers(self.env)[1:]]
        sentences = {"observation": self.observations.sentence, "actions": self.actions.sentence}
        return {"wrappers": wrappers, **sentences, **self.facts()}

    def sources(self) -> Sources:
        """The packages that it comes from, and the files that it has read so far."""
        return self.code | self.footprint.sources() if self.footprint else self.code

    def close(self) -> None:
        with self.footprint or nullcontext():
            self.env.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _resume, (self.config, self.seed, self.snapshot(self.witness()))


def close(simulator: Simulator) -> Sources:
    """Close it, and give all that it has read. A failure to close is logged, and costs no result."""
    try:
        simulator.close()
    except Exception:  # It is the user's code, and may raise anything.
        traceback.print_exc()
    return simulator.sources()


def layers(env: gymnasium.Env) -> list[gymnasium.Env]:
    """The environment, then each wrapper around it."""
    return [*layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else [env]


def _build(config: EnvConfig, seed: int) -> Simulator:
    from harness.world.catalog import build  # It imports the subclasses.

    return build(config, seed)


def _resume(config: EnvConfig, seed: int, snapshot: Snapshot) -> Simulator:
    simulator = _build(config, seed)
    simulator.restore(snapshot)
    simulator.intact &= np.array_equal(simulator.witness(), snapshot.obs, equal_nan=True)
    return simulator
