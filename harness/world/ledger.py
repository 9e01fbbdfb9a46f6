"""The record of one run's interaction: every raw reward and every episode."""

import zlib
from array import array
from bisect import bisect_right

import numpy as np

from harness.spec import Array
from harness.store.record import Ending, Episodes

_CHUNK_BYTES = 1 << 18


class Ledger:
    """Time is counted in vector steps, each a transition in every one of the run's `copies`."""

    def __init__(self, copies: int) -> None:
        self.copies = copies
        self.vector_steps = 0
        self.reward = 0.0
        self._tally = 0.0  # Summed apart: the difference of two totals would lose small rewards after a huge one.
        self._started = [0] * copies
        self._episodes = array("d")  # The five columns of `Episodes`, row after row.
        self._chunks: list[bytes] = []
        self._recent = bytearray()

    def add_rewards(self, rewards: Array) -> None:
        """`rewards` is float64 [T, E]."""
        self.vector_steps += len(rewards)
        # Added strictly in order, so that rounding does not depend on how the steps were sliced.
        totals = np.empty((2, 1 + rewards.size))
        totals[:, 0], totals[:, 1:] = (self.reward, self._tally), rewards.ravel()
        self.reward, self._tally = np.add.accumulate(totals, axis=1)[:, -1].tolist()
        self._recent += rewards.astype(np.float32).tobytes()
        if len(self._recent) >= _CHUNK_BYTES:
            self._chunks.append(zlib.compress(self._recent, 1))
            self._recent.clear()

    def take_tally(self) -> float:
        """The reward since the last call."""
        tally, self._tally = self._tally, 0.0
        return tally

    def end_episode(self, vector_step: int, copy: int, episode_return: float, ending: Ending) -> None:
        if length := vector_step - self._started[copy]:
            self._episodes.extend((vector_step * self.copies, length, episode_return, copy, ending))
            self._started[copy] = vector_step

    def episodes(self, running_returns: list[float], after: int = 0) -> Episodes:
        """Those that end after step `after`."""
        first = 5 * bisect_right(range(0, len(self._episodes), 5), after, key=lambda row: int(self._episodes[row]))
        now = self.vector_steps
        tails = [
            (now * self.copies, now - started, running_returns[copy], copy, Ending.UNFINISHED)
            for copy, started in enumerate(self._started)
            if started < now
        ]
        end_step, length, returns, copy, ending = np.append(self._episodes[first:], tails).reshape(-1, 5).T
        return Episodes(
            end_step.astype(np.int64),
            length.astype(np.int64),
            returns.copy(),
            copy.astype(np.int32),
            ending.astype(np.int8),
        )

    def rewards(self) -> Array:
        return np.frombuffer(bytearray().join([*map(zlib.decompress, self._chunks), self._recent]), np.float32)
