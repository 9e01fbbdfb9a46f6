"""The shell of an ordinary agent, in any framework, which follows one environment and knows nothing of packs."""

import copy
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from harness.agents.agent import Agent, Policy
from harness.agents.frozen import Frozen, with_memory_cleared
from harness.agents.global_rngs import GlobalRngs
from harness.agents.sharing import SharedModules
from harness.errors import ConfigError, HarnessError
from harness.nn import Context
from harness.spec import Array, Spec, Step

_NAN = re.compile(r"\bnan\b", re.IGNORECASE)
_SMALL_BYTES = 1 << 22


@dataclass
class _Guest:
    """One run's agent, with what must move between packs along with it."""

    agent: Any
    config: SimpleNamespace
    rngs: GlobalRngs | None
    sums: dict[str, list[float]] = field(default_factory=dict)  # Each metric's total and count.

    def note(self, metrics: Mapping[str, Any]) -> None:
        for name, value in metrics.items():
            if not math.isfinite(value := float(value)):
                raise FloatingPointError(name)
            entry = self.sums.setdefault(name, [0.0, 0])
            entry[0] += value
            entry[1] += 1


class SingleAgents(Agent):
    """Holds `target(config, spec, rng)` once for each run. An agent that has diverged is not called again."""

    def __init__(self, context: Context, target: Callable[..., Any]) -> None:
        super().__init__(context)
        guests, self._shared = [], SharedModules(target)
        for settings, rng in zip(context.settings, context.rng.child().generators, strict=True):
            plan = {"planned_steps": context.planned_steps, "device": context.device}
            config = context.new_settings(**plan | copy.deepcopy(settings))
            rngs = GlobalRngs(rng.spawn(1)[0], context.device) if config.global_rngs else None
            with _installed(rngs):
                guests.append(_Guest(target(config, context.spec, rng), config, rngs))
            self._shared.note(guests[-1].agent)
        self.guests = np.fromiter(guests, object)
        self.updates: Any = np.zeros(context.runs, int)
        self._last: Step | None = None
        self._fresh = None  # The first agent as it was made, unless that is large.
        if getattr(context.config, "picklable", False) and len(fresh := _pickled(guests[0].agent)) < _SMALL_BYTES:
            self._fresh = fresh

    @contextmanager
    def turn(self, simulation: object) -> Iterator[None]:
        """Around each stretch of steps. An agent that uses global generators is alone in its pack."""
        for guest, settings in zip(self.guests, self.context.settings, strict=True):
            vars(guest.config).update({key: value for key, value in settings.items() if isinstance(value, float)})
        with _installed(self.guests[0].rngs):
            yield
        self.updates = np.array([getattr(guest.agent, "updates", 0) for guest in self.guests])

    def act(self, obs: Array) -> Array:
        return _actions([guest.agent.act for guest in self.guests], obs, self.context.spec, self.context.diverged)

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        context = self.context
        context.steps += 1
        self._last = step
        for run, guest in enumerate(self.guests):
            if context.diverged[run]:
                continue
            taken = action.item(run) if action.ndim == 2 else action[run, 0]
            terminated = step.terminated.item(run)
            truncated = step.ended.item(run) and not terminated
            try:
                metrics = guest.agent.observe(
                    obs[run, 0], taken, step.reward.item(run), step.next_obs[run, 0], terminated, truncated
                )
                if metrics:
                    guest.note(metrics)
            except Exception as error:
                _raise_unless_divergence(error)
                context.diverged[run] = True

    def hand_over(self) -> None:
        for guest, diverged in zip(self.guests, self.context.diverged, strict=True):
            if hasattr(guest.agent, "hand_over") and not diverged:
                with _installed(guest.rngs):
                    guest.agent.hand_over()

    def policy(self) -> Policy:
        frozen, rngs = map(self._freeze, range(len(self.guests))), (guest.rngs for guest in self.guests)
        return _Policies(np.fromiter(frozen, object), np.fromiter(rngs, object), self.context.spec)

    def _freeze(self, run: int) -> Frozen:
        agent, last = self.guests[run].agent, self._last
        if hasattr(agent, "policy"):
            return Frozen(agent.policy(), agent)
        if last and self.context.config.picklable and not (hasattr(agent, "hand_over") or self.context.diverged[run]):
            ending = last.next_obs[run, 0], last.reward.item(run), last.ended.item(run)
            with _installed(copy.deepcopy(self.guests[run].rngs)):
                agent = with_memory_cleared(agent, self._fresh, *ending)
        return Frozen(agent.greedy, agent)

    def metrics(self) -> dict[str, Array]:
        self._shared.check()
        means: dict[str, Array] = {}
        for run, guest in enumerate(self.guests):
            for name, (total, count) in guest.sums.items():
                means.setdefault(name, np.full(len(self.guests), np.nan))[run] = total / count
            guest.sums = {}
        return means


class _Policies:
    """A `Stateful` policy. Each column of its observations is an episode."""

    def __init__(self, frozen: Array, rngs: Array, spec: Spec) -> None:
        self.frozen, self.rngs, self.spec = frozen, rngs, spec
        self.playing = np.fromiter(({} for _ in frozen), object)  # For each run, the function that plays each column.

    def reset(self, starting: Array) -> None:
        for run, column in np.argwhere(starting).tolist():
            self.playing[run].pop(column, None)

    def __call__(self, obs: Array) -> Array:
        diverged = np.zeros(len(obs), bool)
        with _installed(self.rngs[0]):
            columns = [self._act(column, obs[:, column : column + 1], diverged) for column in range(obs.shape[1])]
        return np.concatenate(columns, axis=1)

    def _act(self, column: int, obs: Array, diverged: Array) -> Array:
        for frozen, playing in zip(self.frozen, self.playing, strict=True):
            if column not in playing:
                playing[column] = frozen.begin()
        return _actions([playing[column] for playing in self.playing], obs, self.spec, diverged)


def _installed(rngs: GlobalRngs | None) -> AbstractContextManager[None]:
    return rngs.installed() if rngs else nullcontext()


def _actions(functions: Any, obs: Array, spec: Spec, diverged: Array) -> Array:
    """Each run's function of its observation [R, 1, ...]. A run that gives NaN is marked in `diverged`."""
    runs = len(obs)
    actions = np.zeros((runs, 1), np.int64) if spec.discrete else np.full((runs, 1, spec.action_size), np.nan, "f")
    for run, function in enumerate(functions):
        try:
            if not diverged[run]:
                actions[run, 0] = _checked(function(obs[run, 0]), spec)
        except Exception as error:
            _raise_unless_divergence(error)
            diverged[run] = True
    return actions


def _checked(action: Any, spec: Spec) -> Any:
    try:
        if not spec.num_actions:
            return np.asarray(action, np.float32).reshape(spec.action_size)
        if action != action:
            raise FloatingPointError("action")
        if 0 <= (index := operator.index(action)) < spec.num_actions:
            return index
    except (TypeError, ValueError, RuntimeError):
        pass
    wanted = f"an integer from 0 to {spec.num_actions - 1}" if spec.discrete else f"an array [{spec.action_size}]"
    raise HarnessError(f"The agent chose the action {action!r}, but this environment takes {wanted}.")


def _raise_unless_divergence(error: Exception) -> None:
    """NumPy and torch refuse to sample from NaN, in messages that say so. Any other exception is a bug."""
    about_nan = isinstance(error, ValueError | RuntimeError) and _NAN.search(str(error))
    if not (about_nan or isinstance(error, FloatingPointError | OverflowError)):
        raise error


def _pickled(agent: object) -> bytes:
    """If it cannot be, that is found out now, and not at the first checkpoint."""
    try:
        return cloudpickle.dumps(agent)
    except Exception as error:
        raise ConfigError(
            f"algo.picklable=true does not hold for {type(agent).__name__} ({error}). Give it __getstate__ and "
            "__setstate__, or set algo.picklable=false, so that an interrupted lifetime starts again."
        ) from error
