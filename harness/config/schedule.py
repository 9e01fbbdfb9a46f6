"""How a run's steps are divided between its search and the rest. Known in advance, and equal across seeds."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.config.algo import AlgoConfig
from harness.config.env import EnvConfig
from harness.config.mode import ModeConfig
from harness.config.schema import suggest
from harness.config.search import MAX_TRIALS, SearchConfig
from harness.config.space import Space
from harness.errors import ConfigError, ModeError

TPE_WAVE = 4  # Trials that solve mode runs side by side before it consults their scores.
BANDIT_PERIODS = 50
MAX_BANDIT_VALUES = 256
MAX_SEGMENTS = 100_000


def read_once_error(key: str, algo: str) -> ConfigError:
    return ConfigError(
        f"search.space has {key}, which algo={algo} reads only when an agent is made. search=bandit adapts one living "
        "agent, so it would have no effect. Take it out of search.space, or use search=random."
    )


class Round(NamedTuple):
    """`trials` that are chosen together and take `steps` each: new ones, or the best of the last round."""

    trials: int
    steps: int
    survivors: bool = False


@dataclass(frozen=True)
class Schedule:
    algo: AlgoConfig
    env: EnvConfig
    budget_steps: int
    mode: ModeConfig
    search: SearchConfig

    @property
    def steps(self) -> int:
        """The lifetime, or in solve mode one whole trial."""
        return self._whole(self.budget_steps)

    @cached_property
    def space(self) -> Space:
        if self.search.name == "none":
            return {}
        if self.search.space is not None:
            return {key.removeprefix("algo."): span for key, span in self.search.space.items()}
        return {key: span for key, span in self.algo.space.items() if self.search.name != "bandit" or self._scalar(key)}

    @cached_property
    def trials(self) -> int:
        if self.search.name == "grid":
            return math.prod(len(span.grid(self.search.points)) for span in self.space.values())
        return 0 if self.search.name in ("none", "bandit") else self.search.trials or 0

    @cached_property
    def rounds(self) -> list[Round]:
        if not self.trials:
            return []
        solve, search = self.mode.name == "solve", self.search
        if search.name == "halving":
            return self._halving_to_one() if solve else self._halving_in_stream()
        steps = self.steps if solve else self._trial_steps(self.trials)
        wave = self.trials if search.name != "tpe" else TPE_WAVE if solve else 1
        return [Round(min(wave, self.trials - done), steps) for done in range(0, self.trials, wave)]

    @property
    def search_steps(self) -> int:
        """Steps that a conventional report would throw away."""
        steps = sum(each.trials * each.steps for each in self.rounds)
        return max(steps - self.steps, 0) if self.mode.name == "solve" else steps * len(self.search.envs or [self.env])

    @property
    def final_steps(self) -> int:
        """What the chosen setting gets, evaluation in the stream included."""
        return self.steps if self.mode.name == "solve" or self.search.envs else self.steps - self.search_steps

    @property
    def total_steps(self) -> int:
        return self.search_steps + self.final_steps

    @property
    def bandit_period(self) -> int | None:
        if self.search.name != "bandit":
            return None
        return max(self._whole(self.search.period_steps or self.steps // BANDIT_PERIODS), self.mode.num_envs)

    def check(self) -> None:
        search, mode = self.search, self.mode
        if not self.steps:
            raise ConfigError(
                f"budget.steps={self.budget_steps} is less than one step of mode.num_envs={mode.num_envs}. Raise it."
            )
        for key, period in (("mode.eval_every", mode.eval_every), ("search.period_steps", self.bandit_period)):
            if period and self.steps // period > MAX_SEGMENTS:
                raise ConfigError(f"{key}={period} cuts the run into more than {MAX_SEGMENTS:,} pieces. Raise it.")
        if search.name == "none":
            return
        self._check_space()
        self._check_envs()
        if search.name != "bandit":
            self._check_trials()
        elif (values := sum(len(span.grid(search.points)) for span in self.space.values())) > MAX_BANDIT_VALUES:
            raise ConfigError(
                f"search=bandit has {values:,} values to choose among, and the limit is {MAX_BANDIT_VALUES}. "
                f"Lower search.points={search.points}, or search fewer settings."
            )

    def _whole(self, steps: int) -> int:
        return steps - steps % self.mode.num_envs

    def _scalar(self, key: str) -> bool:
        return isinstance(self.algo.hyperparameters.get(key), float) and key not in self.algo.read_once

    def _trial_steps(self, shares: int) -> int:
        return self.search.trial_steps or int(self.search.share * self.steps) // shares

    def _survivors(self) -> list[int]:
        counts = [self.trials]
        while counts[-1] > 1:
            counts.append(math.ceil(counts[-1] / self.search.reduction))
        return counts

    def _halving_in_stream(self) -> list[Round]:
        """Each round's trials get `reduction` times as long as the last's. The sole survivor needs no round."""
        counts, factor = self._survivors()[:-1] or [1], self.search.reduction
        first = self._trial_steps(sum(count * factor**rung for rung, count in enumerate(counts)))
        return [Round(count, first * factor**rung, rung > 0) for rung, count in enumerate(counts)]

    def _halving_to_one(self) -> list[Round]:
        """Each round makes its trials `reduction` times as old, and the last takes one to the whole budget."""
        counts = self._survivors()
        ages = [0] + [self._whole(self.steps // self.search.reduction**left) for left in reversed(range(len(counts)))]
        return [Round(count, ages[rung + 1] - ages[rung], rung > 0) for rung, count in enumerate(counts)]

    def _check_space(self) -> None:
        name, known = self.search.name, self.algo.hyperparameters
        if not self.space:
            raise ConfigError(
                f"search={name} has nothing to search: algo={self.algo.name} has no default space for it. "
                "Give one, such as 'search.space={lr:{log:[1e-4,1e-2]}}', or set search=none."
            )
        for key, span in self.space.items():
            if key == "seed" or key.startswith(("env.", "mode.", "budget.")) or key == "num_envs":
                raise ConfigError(
                    f"search.space has {key}, which is part of the problem and cannot be searched. Sweep it with -m."
                )
            if key not in known:
                raise ConfigError(f"search.space has {key}, which algo={self.algo.name} lacks. {suggest(key, known)}")
            if name == "bandit" and key in self.algo.read_once:
                raise read_once_error(key, self.algo.name)
            for value in [*span.extremes, span.at(0.382)]:
                try:
                    varied = self.algo.with_params({key: value})
                except ConfigError as error:
                    raise ConfigError(f"search.space.{key} reaches a value that cannot run: {error}") from None
                if name == "bandit" and varied.shape != self.algo.shape:
                    raise ConfigError(
                        f"search.space.{key}={value} would change the agent's shape, and search=bandit adapts one "
                        "living agent. Search only real-valued settings such as lr, or use search=random."
                    )

    def _check_envs(self) -> None:
        if not self.search.envs:
            return
        if self.mode.name == "solve":
            raise ModeError("search.envs has no meaning with mode=solve, which tunes on the problem itself. Remove it.")
        if self.search.name == "bandit" or self.search.final == "continue":
            raise ConfigError(
                "search.envs passes a setting from one environment to another, but search=bandit and "
                "search.final=continue keep one agent. Use a search with trials and search.final=fresh."
            )
        tasks = [(env.id.rpartition(":")[2], env.game) for env in [self.env, *self.search.envs]]
        for env, task in zip(self.search.envs, tasks[1:], strict=True):
            if tasks.count(task) > 1:
                raise ConfigError(
                    f"search.envs has {env.title}, which is also env={self.env.title} or is listed twice. Tuning and "
                    "reporting environments must not overlap: remove it, or drop search.envs to pay for the search."
                )

    def _check_trials(self) -> None:
        search = self.search
        if not 0 < self.trials <= MAX_TRIALS:
            raise ConfigError(
                f"search={search.name} has {self.trials:,} trials, and the limit is 1 to {MAX_TRIALS:,}. "
                "Set search.trials, or for a grid lower search.points or search fewer settings."
            )
        if search.trials not in (None, self.trials):
            raise ConfigError(
                f"search.trials={search.trials}, but this grid has {self.trials} points. "
                "Leave search.trials unset, and change search.space or search.points."
            )
        if self.mode.name == "solve" and (search.trial_steps or search.final == "continue"):
            key = "trial_steps" if search.trial_steps else "final"
            raise ConfigError(
                f"search.{key}={getattr(search, key)} has no meaning with mode=solve, where each trial gets "
                "budget.steps and the best one is the result. Remove it."
            )
        if self.final_steps <= 0:
            raise ConfigError(
                f"The search takes {self.search_steps:,} steps (search.trials={self.trials}, search.trial_steps="
                f"{self.rounds[0].steps}), which leaves nothing of budget.steps={self.steps}. "
                "Lower either, or raise budget.steps."
            )
