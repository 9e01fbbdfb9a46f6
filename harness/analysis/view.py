"""Other ways to score what was recorded: another metric, a window of the run, or a discount."""

from dataclasses import dataclass, replace

import numpy as np

from harness.errors import ConfigError
from harness.scores import Curve, Scores, kept_window, score_run
from harness.spec import Array
from harness.store.record import Record
from harness.store.runs import RunFolder

METRICS = {
    "episode_return": "return per episode, step-weighted",
    "reward_rate": "reward per step",
    "episode_mean": "mean return over episodes",
}


@dataclass(frozen=True)
class View:
    metric: str | None = None  # None: each environment's own.
    window: tuple[float, float] = (0.0, 1.0)  # Fractions of each run.
    discount: float = 1.0

    def __post_init__(self) -> None:
        if self.metric is not None and self.metric not in METRICS:
            raise ConfigError(f"metric={self.metric} is not a metric. Choose from: {', '.join(METRICS)}.")
        if len(self.window) != 2 or not 0 <= self.window[0] < self.window[1] <= 1:
            raise ConfigError(
                f"window={self.window} is not allowed: give two rising fractions of the run, "
                "such as 0.5 and 1 for its second half."
            )
        if not 0 <= self.discount <= 1:
            raise ConfigError(f"discount={self.discount} is not allowed: give a number from 0 to 1.")

    @property
    def whole(self) -> bool:
        return tuple(self.window) == (0, 1)

    def discounted(self, record: Record, folder: RunFolder, num_envs: int) -> Record:
        """`record` with its episodes' and test episodes' returns discounted from their own first steps."""
        if self.discount == 1:
            return record
        episodes = record.episodes
        first = episodes.end_step - episodes.length * num_envs + episodes.copy % num_envs
        returns = self._sums(_rewards(folder, "rewards"), first, episodes.length, num_envs)
        evaluations = list(record.evaluations)
        for index, evaluation in enumerate(evaluations):
            if evaluation.purpose == "test":
                lengths = np.array(evaluation.lengths)
                sums = self._sums(_rewards(folder, "test_rewards"), lengths.cumsum() - lengths, lengths, 1)
                evaluations[index] = replace(evaluation, returns=sums.tolist())
        return replace(record, episodes=replace(episodes, episode_return=returns), evaluations=evaluations)

    def _sums(self, rewards: Array, first: Array, lengths: Array, stride: int) -> Array:
        episode = np.repeat(np.arange(len(lengths)), lengths)
        age = np.arange(len(episode)) - (lengths.cumsum() - lengths)[episode]
        return np.bincount(episode, rewards[first[episode] + age * stride] * self.discount**age, len(lengths))

    def curve(self, record: Record, folder: RunFolder, metric: str, num_envs: int) -> Curve:
        if metric == "episode_mean":
            return Curve.of_finished_episodes(record.episodes)
        if metric == "episode_return":
            return Curve.of(record, "episode_return", num_envs)
        if self.whole:
            return Curve.of(record, "reward_rate")
        # A window may end inside a bin, so cut the bins there. The others keep their sums, which are more precise.
        cuts, ends = np.array(self.window) * record.steps, record.bins["end_step"]
        edges = np.unique(np.concatenate([[0], ends, np.floor(cuts), np.ceil(cuts)])).astype(int)
        sums = np.add.reduceat(_rewards(folder, "rewards"), edges[:-1], dtype=float)
        bins = ends.searchsorted(edges[1:])
        return Curve.of_rewards(edges[1:], np.where(np.bincount(bins)[bins] == 1, record.bins["reward"][bins], sums))

    def score(self, record: Record, curve: Curve, mode: str) -> Scores:
        scores = score_run(record, curve, mode)
        if self.whole:
            return scores
        start, stop = kept_window(record, mode)
        origin = start if mode == "solve" else 0
        first, last = origin + np.array(self.window) * (stop - origin)
        return replace(
            scores,
            charged=float(curve.mean(*np.array(self.window) * record.steps)),
            uncharged=float(curve.mean(max(first, start), last)) if last > start else np.nan,
        )


def _rewards(folder: RunFolder, table: str) -> Array:
    if not (folder.path / f"{table}.parquet").exists():
        raise ConfigError(
            f"This view needs every step's reward, and {folder.path} has no {table}.parquet. "
            "Use the study itself, or an archive made by `harness export --rewards`."
        )
    return folder.read_table(table)["reward"]
