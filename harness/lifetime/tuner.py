"""One run's search: which trials go next, and which wins. Every seed draws and judges its own."""

import math
from dataclasses import dataclass, field

import numpy as np

from harness.config.run import RunConfig
from harness.config.schedule import Round
from harness.lifetime.samplers import Params, propose


@dataclass
class Trial:
    number: int
    params: Params
    rounds: int = 1  # That it took part in.
    scores: dict[int, float] = field(default_factory=dict)  # Its latest, on each environment that it is tuned on.
    failed: bool = False

    def report(self, score: float | None, diverged: bool, place: int = 0) -> None:
        self.failed |= diverged or score is None or not math.isfinite(score)
        self.scores[place] = -math.inf if score is None or self.failed else score


class Tuner:
    def __init__(self, config: RunConfig) -> None:
        self.config = config
        self.trials: list[Trial] = []

    def open(self, next_round: Round) -> list[Trial]:
        """The trials of the next round, in the order they were first proposed."""
        if next_round.survivors:
            deepest = max(trial.rounds for trial in self.trials)
            chosen = self.ranking([trial for trial in self.trials if trial.rounds == deepest])[: next_round.trials]
            for trial in chosen:
                trial.rounds += 1
            return sorted(chosen, key=lambda trial: trial.number)
        history = list(zip((trial.params for trial in self.trials), _standings(self.trials), strict=True))
        numbers = range(len(self.trials), len(self.trials) + next_round.trials)
        self.trials += [Trial(n, propose(self.config.schedule, self.config.seed, n, history)) for n in numbers]
        return self.trials[numbers.start :]

    def winner(self) -> Trial | None:
        """The best of the scored trials that got furthest without diverging, if there is one."""
        sound = [trial for trial in self.trials if trial.scores and not trial.failed]
        deepest = max((trial.rounds for trial in sound), default=0)
        return next(iter(self.ranking([trial for trial in sound if trial.rounds == deepest])), None)

    def pruned(self) -> set[int]:
        deepest = max((trial.rounds for trial in self.trials), default=0)
        return {trial.number for trial in self.trials if trial.rounds < deepest}

    @staticmethod
    def ranking(trials: list[Trial]) -> list[Trial]:
        """Best first. Ties go to the earlier trial."""
        return [trials[index] for index in np.argsort(np.negative(_standings(trials)), kind="stable")]


def _standings(trials: list[Trial]) -> list[float]:
    """Each trial's score, or over several environments, whose scores share no scale, its mean rank."""
    places = max((len(trial.scores) for trial in trials), default=0)
    scores = np.array([[trial.scores.get(place, -math.inf) for trial in trials] for place in range(places)])
    if places > 1:
        scores = np.array([sum(np.sort(row).searchsorted(row, side) for side in ("left", "right")) for row in scores])
    return np.where([trial.failed for trial in trials], -math.inf, scores.sum(0) / max(places, 1)).tolist()
