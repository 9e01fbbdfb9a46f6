"""What planning finds out about a data set before any run starts. It imports no torch."""

import hashlib
from collections.abc import Iterable, Iterator

from harness.config.data import CollectConfig, DataConfig, MinariConfig
from harness.config.env import EnvConfig
from harness.offline.minari_format import Episode, Reader, require_minari
from harness.world.checks import specimen


class Tally:
    """The size and digest of the episodes that have passed through it."""

    def __init__(self) -> None:
        self.size = 0
        self._hash = hashlib.sha256()

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:16]

    def count(self, episodes: Iterable[Episode]) -> Iterator[Episode]:
        for episode in episodes:
            self.size += len(episode.rewards)
            self._hash.update(repr((len(episode.rewards), episode.terminated)).encode())
            for column in episode[:3]:
                self._hash.update(column.tobytes())
            yield episode


def check_data(data: DataConfig | None, env: EnvConfig) -> DataConfig | None:
    """`data`, with the size and digest of an outside data set, all of which is read. Or a `ConfigError`."""
    if isinstance(data, CollectConfig):
        require_minari(data.name)
    if not isinstance(data, MinariConfig):
        return data
    tally = Tally()
    for _ in tally.count(Reader(data.id, specimen(env).spec, specimen(env).spaces()).episodes()):
        pass
    return data.model_copy(update={"size": tally.size, "digest": tally.digest})
