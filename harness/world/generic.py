"""Environments whose insides we do not know: their state is either pickled or played again."""

import io
import pickle
from array import array
from contextlib import nullcontext
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.utils import EzPickle

from harness.config.env import EnvConfig
from harness.spec import Array
from harness.world import generators
from harness.world.mentions import noting_mentions
from harness.world.simulator import OVER, Simulator


class _Unknown(Simulator):
    reusable = False  # It may drift from one episode to the next.
    _watched = False  # Only its first reset is, since that slows it.

    def __init__(self, config: EnvConfig, env: gymnasium.Env, time_limit: int | None) -> None:
        super().__init__(config, env, time_limit)
        if env.has_wrapper_attr("start_from") and env.has_wrapper_attr("state_size"):
            self.state_size = env.get_wrapper_attr("state_size")

    def reset(self, seed: int | None = None) -> Array:
        if seed is not None:
            seed %= 2**32  # NumPy's older generators take no more.
            generators.seed(seed, "reset")
        if not (footprint := self.footprint):
            return super().reset(seed)
        with footprint, nullcontext() if self._watched else noting_mentions(footprint.note_names):
            self._watched = True
            return super().reset(seed)

    def step(self, action: Any) -> tuple[Array, float, int]:
        if generators.private or not self.footprint:  # A process of its own is watched throughout.
            return super().step(action)
        with self.footprint:
            return super().step(action)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        generators.seed(seed, "reset")


class _StrictPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, EzPickle):
            raise pickle.PicklingError(f"{type(value).__name__} uses EzPickle, which drops its state")
        return super().reducer_override(value)


class PickledSimulator(_Unknown):
    """For environments written in plain Python."""

    def save(self) -> bytes:
        _StrictPickler(buffer := io.BytesIO()).dump((self.env, generators.save()))
        return buffer.getvalue()

    def load(self, state: bytes) -> None:
        self.env, states = pickle.loads(state)
        generators.load(states)


class ReplayedSimulator(_Unknown):
    """Logs every action, and resumes by repeating them all on a new instance, from the seed."""

    snapshots = False

    def __init__(self, config: EnvConfig, env: gymnasium.Env, time_limit: int | None) -> None:
        super().__init__(config, env, time_limit)
        self._start_log(None)

    def _start_log(self, seed: int | None) -> None:
        self._seed = seed
        self._log: Any = array("f" if not self.spec.discrete else "B" if self.spec.num_actions <= 256 else "q")
        self._starts: dict[int, Array] = {}  # Chosen states, by their place in the log.
        self._digest = 0  # Of every reward and ending.
        self._obs: Array = np.empty(0)

    def reset(self, seed: int | None = None) -> Array:
        if seed is not None:
            self._start_log(seed)
        self._obs = super().reset(seed)
        return self._obs

    def step(self, action: Any) -> tuple[Array, float, int]:
        if self.spec.num_actions:
            self._log.append(action)
        else:
            self._log.extend(action.tolist())
        self._obs, reward, bits = super().step(action)
        self._digest = hash((self._digest, reward, bits))
        return self._obs, reward, bits

    def start_from(self, state: Array) -> Array:
        self._starts[len(self._log)] = state.copy()
        self._obs = super().start_from(state)
        return self._obs

    def witness(self) -> Array:
        return self._obs

    def save(self) -> Any:
        return self._seed, self._log[:], dict(self._starts), self._digest

    def load(self, state: Any) -> None:
        seed, log, starts, digest = state
        self.reset(seed)
        for action in log if self.spec.discrete else np.array(log).reshape(-1, self.spec.action_size):
            if self.step(action)[2] & OVER:
                self.reset()
                if len(self._log) in starts:
                    self.start_from(starts[len(self._log)])
        self.intact = self._digest == digest
