"""Whole episodes of a frozen policy on separate copies, which no ledger and no training stream ever sees."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled

from harness.config.env import EnvConfig
from harness.errors import ConfigError
from harness.simulation import Stateful, TurnTaker
from harness.spec import Array
from harness.world.batch import open_batch
from harness.world.card import describe
from harness.world.catalog import build
from harness.world.lookahead import Lookahead
from harness.world.simulator import FAULT, LIFE_LOST, Simulator, close
from harness.world.sources import Sources

Policy = Callable[[Array], Array]


@dataclass(frozen=True)
class Rollouts:
    """One run's N episodes, in the order of their seeds."""

    returns: Array  # Raw. All NaN if the policy or the environment gave a non-finite value.
    lengths: Array
    rewards: Array  # float32, one episode after another.
    planning_steps: int = 0  # Those that the policy imagined.
    sources: Sources = field(default_factory=Sources)


def evaluate(
    env: EnvConfig, kwargs: dict[str, Any] | None, seeds: list[list[int]], act: Policy, run_seeds: Sequence[int] = ()
) -> list[Rollouts]:
    """Play one episode from each of [R][N] `seeds` to its end, or to `env.eval_horizon` if there is no time limit.

    `act` maps observations [R, n, ...] to actions [R, n, ...]. Column j plays episodes j, j + n, ... back to back and
    then holds zeros, so what a run is shown at each call depends on that run alone. A `Stateful` policy has one column.
    """
    episodes = 1 if isinstance(act, Stateful) else len(seeds[0])
    with _copies(env.with_kwargs(kwargs), run_seeds or [0] * len(seeds), episodes) as simulators:
        table = _Table(simulators, seeds)
        for _ in table.play(act):
            pass
    width = len(simulators) // len(seeds)
    return [
        replace(each, sources=reduce(Sources.__or__, {s.sources() for s in simulators[run * width :][:width]}))
        for run, each in enumerate(table.rollouts())
    ]


def reference_returns(env: EnvConfig, seeds: list[int]) -> dict[str, float]:
    """What the environment's known policies earn on these episodes, which may be far from what they expect."""
    if not describe(env)["references"]:
        return {}
    with _copies(env, [0], 1) as (simulator,):
        policies = simulator.known_policies
    return {name: float(evaluate(env, None, [seeds], act)[0].returns.mean()) for name, act in policies.items()}


def render_episode(
    env: EnvConfig, act: Policy, seed: int, actions: list[Array] | None = None, run_seed: int = 0
) -> list[Array]:
    """The RGB frames of one episode, played by `act`, which maps [1, 1, ...] to [1, 1, ...]. It fills `actions`."""
    simulator = _with_horizon(build(env, run_seed, render=True))
    try:
        table = _Table([simulator], [[seed]])
        frames = [simulator.render()]
        if frames[0] is None:
            raise ConfigError(f"{env.title} draws no frames. Give it a render() for render_mode='rgb_array'.")
        for action in table.play(act):
            frames.append(simulator.render())
            if actions is not None:
                actions.append(action.flatten())
        return frames
    except DependencyNotInstalled as error:
        raise ConfigError(f"{env.title} cannot be drawn ({error}). Run: pip install 'rl-harness[render]'") from error
    finally:
        close(simulator)


def _with_horizon(simulator: Simulator) -> Simulator:
    simulator.limit_episodes(simulator.spec.time_limit or simulator.config.eval_horizon)
    return simulator


@lru_cache(maxsize=2)
def _idle(settings: str) -> list[Simulator]:
    """Copies kept for the next evaluation with these settings."""
    return []


@contextmanager
def _copies(env: EnvConfig, run_seeds: Sequence[int], episodes: int) -> Iterator[list[Simulator]]:
    pool = _idle(repr(env))
    try:
        pool[:] = pool or [_with_horizon(build(env, run_seeds[0]))]
        seeds = [seed for seed in run_seeds for _ in range(min(episodes, pool[0].eval_width))]
        pool.extend(_with_horizon(pool[0].twin(seed)) for seed in seeds[len(pool) :])
        yield pool[: len(seeds)]
    finally:
        while pool and not pool[0].reusable:
            close(pool.pop())


class _Table:
    """R × n simulators that work through R × N episodes. Both are indexed flat."""

    def __init__(self, simulators: list[Simulator], seeds: list[list[int]]) -> None:
        self._simulators, self._seeds = simulators, [int(seed) for run in seeds for seed in run]
        runs, self._episodes = len(seeds), len(seeds[0])
        self._width = len(simulators) // runs
        self._playing = (np.arange(runs)[:, None] * self._episodes + np.arange(self._width)).ravel()
        self._returns, self._failed = np.zeros(len(self._seeds)), np.zeros(runs, bool)
        self._log: list[tuple[Array, Array]] = []  # For each step, the episodes under way and their rewards.
        self._starting = np.zeros(len(simulators), bool)
        self.batch = open_batch(simulators, (runs, self._width))
        self.obs = np.array([self._begin(slot) for slot in range(len(simulators))])
        self.obs = self.obs.reshape(runs, self._width, *self.obs.shape[1:])
        self._planning_steps = [0] * runs

    def play(self, act: Policy) -> Iterator[Array]:
        """Yields each step's actions once they are taken. A planner may look ahead, but cannot move the episodes."""
        lookahead = Lookahead(self._simulators, self.batch.active.reshape(-1, self._width), lambda: self.obs)
        stateful = isinstance(act, Stateful)
        with act.turn(lookahead) if isinstance(act, TurnTaker) else nullcontext():
            while self.batch.active.any():
                if stateful and self._starting.any():
                    act.reset(self._starting.reshape(-1, self._width).copy())  # type: ignore[attr-defined]
                    self._starting[:] = False
                self._step(actions := np.asarray(act(self.obs)))
                yield actions
        self._planning_steps = lookahead.steps

    def _step(self, actions: Array) -> None:
        active = self.batch.active
        if actions.dtype.kind == "f":
            self._fail(np.flatnonzero(active & ~np.isfinite(actions.reshape(len(active), -1)).all(axis=1)))
        step, events = self.batch.step(actions, np.empty(len(active)))
        self._log.append((self._playing[active], step.reward.ravel()[active]))
        self.obs = step.next_obs
        obs = self.obs.reshape(len(active), *self.obs.shape[2:])
        for slot, bits in events:
            if bits & FAULT:
                self._fail([slot])
                obs[slot] = 0
            else:
                obs[slot] = self._simulators[slot].next_life() if bits == LIFE_LOST else self._finish(slot)

    def rollouts(self) -> list[Rollouts]:
        episode, rewards = map(np.concatenate, zip(*self._log, strict=True))
        lengths = np.bincount(episode, minlength=len(self._seeds)).reshape(-1, self._episodes)
        returns = np.where(self._failed[:, None], np.nan, self._returns.reshape(lengths.shape))
        by_run = np.split(rewards[np.argsort(episode, kind="stable")], lengths.sum(axis=1).cumsum()[:-1])
        return [Rollouts(*columns) for columns in zip(returns, lengths, by_run, self._planning_steps, strict=True)]

    def _begin(self, slot: int) -> Array:
        self._starting[slot] = True
        return self._simulators[slot].reset(self._seeds[self._playing[slot]])

    def _finish(self, slot: int) -> Array | int:
        episode = int(self._playing[slot])
        self._returns[episode] = self._simulators[slot].episode_return
        if episode % self._episodes + self._width >= self._episodes:
            self.batch.active[slot] = False
            return 0
        self._playing[slot] += self._width
        return self._begin(slot)

    def _fail(self, slots: Any) -> None:
        runs = np.asarray(slots) // self._width
        self._failed[runs] = True
        self.batch.active.reshape(-1, self._width)[runs] = False
