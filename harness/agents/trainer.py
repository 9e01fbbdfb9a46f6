"""The shell of a trainer that owns its loop. A thread turns that loop inside out, into `act` and `observe`.

The trainer's thread and the interaction loop take turns and never run together, so results are repeatable.
"""

import threading
import weakref
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from harness.agents.single import SingleAgents
from harness.errors import HarnessError, ModeError
from harness.nn import Context
from harness.spec import Array, Spec

_RESET, _RETURNED, _STOP = object(), object(), object()


class LifetimeOver(BaseException):
    """Unwinds a trainer that asks for more than it has. Not an `Exception`, which its own handlers might catch."""


class StreamView(gymnasium.Env):
    """The stream, as a Gymnasium environment. The trainer may find its first episode already under way."""

    def __init__(self, spec: Spec) -> None:
        self.observation_space = _observation_space(spec)
        self.action_space = (
            spaces.Discrete(spec.num_actions) if spec.discrete else _vectors(spec.action_low, spec.action_high)
        )
        self.requests: SimpleQueue[Any] = SimpleQueue()
        self.replies: SimpleQueue[Any] = SimpleQueue()
        self._under_way = self._stepped = self._over = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """The stream has its own seed, so `seed` is ignored. A second call in a row gives the same observation."""
        if options or self._stepped:
            what = f"with options={options}" if options else "in the middle of an episode"
            raise ModeError(
                f"The trainer called reset() {what}, but its stream is reset only when an episode ends, and never to "
                "order. Turn off the trainer's own evaluation (use mode.eval_every) and time limit (env.time_limit)."
            )
        obs, self._under_way = self._ask(_RESET), True
        return obs, {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._under_way:
            raise HarnessError("The trainer called step() with no episode under way. It must call reset() first.")
        obs, reward, terminated, truncated = self._ask(action)
        self._under_way = self._stepped = not (terminated or truncated)
        return obs, reward, terminated, truncated, {}

    def _ask(self, request: Any) -> Any:
        if not self._over:
            self.requests.put(request)
            if (reply := self.replies.get()) is not _STOP:
                return reply
        self._over = True
        raise LifetimeOver

    def __reduce__(self) -> Any:
        raise HarnessError(
            "The trainer's environment is the one stream, and cannot be copied or saved. Train on it alone, "
            "and let policy() return a function that holds the network but not the whole trainer."
        )


class InvertedTrainer:
    """Runs `trainer(config, env, seed).train(steps)` as an ordinary agent.

    A step's outcome is held back until the next `act`. If the stream changes hands meanwhile, it is then reported
    as truncated, and the reset that follows gives whatever the stream has come to.
    """

    def __init__(self, trainer: type, config: SimpleNamespace, spec: Spec, rng: np.random.Generator) -> None:
        self._view, self._planned_steps, self._steps = StreamView(spec), config.planned_steps, 0
        self._outcome: tuple[Array, float, bool, bool] | None = None
        # The thread holds no reference to this object, so that dropping a pruned trial ends its thread.
        self._trainer = trainer.__new__(trainer)  # type: ignore[call-overload]
        arguments = self._trainer, config, self._view, int(rng.integers(2**31))
        thread = threading.Thread(target=_train, args=arguments, name="trainer", daemon=True)
        self._stop = weakref.finalize(self, _stop, self._view, thread)
        thread.start()
        self._request = self._next_request()

    @property
    def updates(self) -> int:
        return getattr(self._trainer, "updates", 0)

    def act(self, obs: Array) -> Any:
        if self._outcome:
            self._reply(self._outcome)
        while self._request is _RESET:
            self._reply(obs.copy())
        if self._request is _RETURNED:
            raise HarnessError(
                f"The trainer's train({self._planned_steps}) returned after {self._steps:,} steps. "
                "It must take them all. It may ask for more, and is then stopped at the last."
            )
        return self._request

    def observe(self, obs: Array, action: Any, reward: float, next_obs: Array, *ending: bool) -> None:
        self._outcome = next_obs.copy(), reward, ending[0], ending[1]
        self._steps += 1
        if self._steps == self._planned_steps:
            self._reply(self._outcome)
            if self._request is _RESET:  # Vector wrappers reset before they show the trainer an episode's last step.
                self._reply(next_obs.copy())
            self._stop()

    def hand_over(self) -> None:
        if self._outcome:
            obs, reward, terminated, _ = self._outcome
            self._outcome = obs, reward, terminated, not terminated

    def policy(self) -> Callable[[Array], Any]:
        return self._trainer.policy() if hasattr(self._trainer, "policy") else self._trainer.greedy

    def _reply(self, reply: Any) -> None:
        self._view.replies.put(reply)
        self._request = self._next_request()

    def _next_request(self) -> Any:
        if isinstance(request := self._view.requests.get(), BaseException):
            self._stop()
            raise request
        return request


def hold_trainer(context: Context, trainer: type) -> SingleAgents:
    return SingleAgents(context, partial(InvertedTrainer, trainer))


def _train(trainer: Any, config: SimpleNamespace, view: StreamView, seed: int) -> None:
    try:
        trainer.__init__(config, view, seed)
        trainer.train(config.planned_steps)
        view.requests.put(_RETURNED)
    except BaseException as error:  # Raised again by the interaction loop, unless that has stopped listening.
        view.requests.put(error)


def _stop(view: StreamView, thread: threading.Thread) -> None:
    view.replies.put(_STOP)
    if thread is not threading.current_thread():
        thread.join()


def _observation_space(spec: Spec) -> spaces.Box:
    if len(spec.obs_shape) == 1:
        return _vectors(spec.obs_low, spec.obs_high)
    return spaces.Box(0, round(1 / spec.obs_scale), spec.obs_shape, np.uint8)


def _vectors(low: tuple[float, ...], high: tuple[float, ...]) -> spaces.Box:
    return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
