"""The data sets of a pack. Each is made once for a study, by whichever job asks first, while the others wait.

    STUDY/data/NAME/                   a whole data set
    STUDY/data/.making/BATCH/          those that one maker has in hand: names.json, its lock and its checkpoint

The checkpoint lies with the data and not with the pack, so any job that waits can go on from where another stopped.
"""

import functools
import secrets
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness import format1
from harness.config.data import CollectConfig
from harness.config.run import RunConfig
from harness.offline.dataset import Dataset
from harness.offline.makers import Collector, Importer, Maker
from harness.spec import Spec
from harness.store import checkpoint
from harness.store.files import is_locked, locked, read_json, write_json

_POLL_SECONDS = 0.1


def dataset_folder(config: RunConfig, root: Path) -> Path:
    """Its name is a valid Minari id, equal for the runs that share a data set."""
    assert config.data
    collected = isinstance(config.data, CollectConfig)
    groups = ("env", "data", "seed", "device") if collected else ("env", "data")
    title = "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in config.env.title.lower())
    name = f"{title[:32]}-s{config.seed}-{{}}-v0" if collected else "imported-{}"
    earlier = root / name.format(format1.dataset_digest(config, groups))
    unranked = config.model_copy(update={"data": config.data.model_copy(update={"compare_online": False})})
    return earlier if earlier.exists() else root / name.format(unranked.identity(*groups))


class Supply:
    def __init__(self, configs: Sequence[RunConfig], spec: Spec, study: Path | None) -> None:
        self.root = (study or Path(_scratch().name)).absolute() / "data"
        self.spec = spec
        self.datasets = [Dataset(dataset_folder(config, self.root), spec) for config in configs]
        self.progress = 0.0
        self.found_ready = all(dataset.folder.exists() for dataset in self.datasets)
        self._missing = {dataset.folder.name: config for dataset, config in zip(self.datasets, configs, strict=True)}
        self._batch: _Batch | None = None

    @property
    def ready(self) -> bool:
        return not self._missing

    def __getstate__(self) -> dict[str, Any]:
        """Pickling is how a pack is checkpointed, so it saves the maker too."""
        if self._batch:
            checkpoint.save(self._batch.folder / "maker.pkl", self._batch.maker)
        return vars(self) | {"_batch": None}

    def advance(self, deadline: float) -> None:
        self._batch = self._batch or self._claim()
        if self._batch:
            self._batch.maker.advance(deadline)
            self.progress = max(self.progress, self._batch.maker.progress)
            if self._batch.maker.finished:
                self._publish(self._batch)
        elif self.ready:
            self.progress = 1.0
        else:
            time.sleep(_POLL_SECONDS)

    def _claim(self) -> "_Batch | None":
        """Take over a batch that has a missing data set and no holder, or else start one for those that have none."""
        with locked(self.root / ".lock"):
            self._missing = {name: config for name, config in self._missing.items() if not (self.root / name).exists()}
            unclaimed = dict(self._missing)
            for listing in sorted(self.root.glob(".making/*/names.json")):
                folder, names = listing.parent, unclaimed.keys() & read_json(listing)
                if names and not is_locked(folder / "lock"):
                    if maker := checkpoint.load(folder / "maker.pkl"):
                        return _Batch(folder, maker)
                    shutil.rmtree(folder)
                else:
                    unclaimed = {name: config for name, config in unclaimed.items() if name not in names}
            if not unclaimed:
                return None
            folder, configs = self.root / ".making" / secrets.token_hex(4), list(unclaimed.values())
            write_json(folder / "names.json", list(unclaimed))
            kind = Collector if isinstance(configs[0].data, CollectConfig) else Importer
            return _Batch(folder, kind(configs, [folder / name for name in unclaimed], self.spec))

    def _publish(self, batch: "_Batch") -> None:
        with locked(self.root / ".lock"):
            (batch.folder / "maker.pkl").unlink(missing_ok=True)  # First, since it relies on the folders.
            for folder in batch.maker.folders:
                folder.rename(self.root / folder.name)
            batch.lock.close()
            shutil.rmtree(batch.folder)
        self._batch = None


class _Batch:
    """Holds its folder's lock for as long as it lives."""

    def __init__(self, folder: Path, maker: Maker) -> None:
        self.folder, self.maker, self.lock = folder, maker, ExitStack()
        self.lock.enter_context(locked(folder / "lock"))


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory:
    """For packs that have no study. It is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="harness-data-")
