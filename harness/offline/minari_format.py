"""Reading a data set that Minari can, checked against an environment's spec, and writing one that it can read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from harness.errors import ConfigError, HarnessError
from harness.offline.dataset import Dataset, column_types
from harness.spec import Array, Spec
from harness.store.files import unwritable
from harness.world.contract import brief
from harness.world.spaces import choices, image_axes, name_of, parts, pick, translate_actions, translate_observations

METADATA_KEY = "rl_harness"  # Under which our own data sets carry their provenance and settings.
_AT_ONCE = 50  # Episodes read before the file is opened afresh. HDF5 keeps 50 kB for each until it is closed.


class Episode(NamedTuple):
    frames: Array
    actions: Array
    rewards: Array
    terminated: bool


def require_minari(option: str) -> None:
    if missing := [name for name in ("minari", "h5py", "PIL") if find_spec(name) is None]:
        raise ConfigError(f"data={option} needs {missing[0]}. Run: pip install 'rl-harness[offline]'")


class Reader:
    """The data set that `data.id` names. Whatever is wrong with it is a `ConfigError` that says so.

    `own` is the environment's spaces. The parts of a `Dict` are matched with theirs by key, in whatever order they lie.
    """

    def __init__(self, name: str, spec: Spec, own: tuple[Space, Space]) -> None:
        require_minari("minari")
        from minari.dataset.minari_storage import MinariStorage

        self.name, self.spec = name, spec
        with self._explained():
            self._storage = MinariStorage.read(_find(name))
            self.metadata: dict[str, Any] = self._storage.metadata
            self.count = int(self.metadata["total_episodes"])
            self._check_observations(self._matched("observation", self._storage.observation_space, own[0]))
            self._action_space = self._matched("action", self._storage.action_space, own[1])
            self._check_actions(self._action_space)

    def episodes(self) -> Iterator[Episode]:
        """One at a time, as agents see them."""
        steps = 0
        with self._explained():
            spans = (range(self.count)[start : start + _AT_ONCE] for start in range(0, self.count, _AT_ONCE))
            for number, stored in enumerate(chain.from_iterable(map(self._storage.get_episodes, spans))):
                if len(stored["rewards"]):
                    steps += len(stored["rewards"])
                    yield self._episode(number, stored)
        if not steps:
            raise self._fault("it has no episodes", "Record some, or choose another data set.")
        if steps != self.metadata.get("total_steps", steps):
            raise self._fault(f"it has {steps:,} steps, and its metadata says {self.metadata['total_steps']:,}")

    def _matched(self, kind: str, stored: Space, own: Space) -> Space:
        """The space to read it in: the environment's if both have parts, which must then agree."""
        if stored.shape is not None or own.shape is not None:
            return stored
        found = dict(parts(stored))
        for path, part in parts(own):
            if path not in found or _outline(found[path]) != _outline(part):
                has = (
                    brief(found[path]) if path in found else f"only {', '.join(name_of(each, kind) for each in found)}"
                )
                raise self._fault(
                    f"the {kind} space is wrong: the environment's {name_of(path, kind)} is {brief(part)}, "
                    f"but it has {has}",
                    "Choose the env= that it was recorded in.",
                )
        return own

    def _check_observations(self, space: Space) -> None:
        spec, found = self.spec, translate_observations(space)
        self._convert = found.convert
        if spec.obs_dtype == "uint8" and space.dtype == np.uint8 and spec.obs_shape == (*(space.shape or ()), 1):
            fits = True
        elif spec.frame_stack > 1:  # Whole stacks, or only their newest frames.
            frame = spec.obs_shape[1:]
            fits = space.dtype == np.uint8 and space.shape in (spec.obs_shape, frame, (*frame, 1))
        else:
            fits = (found.spec["obs_shape"], found.spec.get("obs_dtype", "float32")) == (spec.obs_shape, spec.obs_dtype)
        if not fits:
            raise self._fault(
                f"the observation space is wrong: it has {brief(space)}, but the environment gives "
                f"{spec.obs_dtype} of shape {spec.obs_shape}",
                "Choose the env= that it was recorded in.",
            )

    def _check_actions(self, space: Space) -> None:
        spec = self.spec
        if any(getattr(spec, key) != value for key, value in translate_actions(space).spec.items()):
            wanted = f"{spec.num_actions} actions" if spec.discrete else f"{spec.action_low} to {spec.action_high}"
            raise self._fault(
                f"the action space is wrong: it has {space}, but the environment takes {wanted}",
                "Choose the env= that it was recorded in.",
            )

    def _episode(self, number: int, stored: dict[str, Any]) -> Episode:
        with np.errstate(over="ignore"):  # What float32 cannot hold is reported below.
            frames = self._frames(number, stored["observations"])
            rewards = np.asarray(stored["rewards"], np.float32).ravel()
        columns = [np.asarray(pick(stored["actions"], path)) for path, _ in parts(self._action_space)]
        actions = np.hstack([column.reshape(len(column), -1) for column in columns])
        terminations = np.ravel(stored["terminations"])
        if not len(frames) - 1 == len(actions) == len(rewards) == len(terminations):
            raise self._fault(
                f"episode {number} has {len(frames):,} observations, {len(actions):,} actions, {len(rewards):,} "
                f"rewards and {len(terminations):,} terminations, and needs one more observation than the rest"
            )
        for name, values in (("observations", frames), ("actions", actions), ("rewards", rewards)):
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                step = np.argwhere(~np.isfinite(values))[0, 0]
                raise self._fault(f"episode {number} has NaN or infinity in its {name}, at step {step}")
        if terminations[:-1].any() or np.any(stored["truncations"][:-1]):
            raise self._fault(f"episode {number} goes on after it has ended")
        return Episode(frames, self._actions(number, actions), rewards, bool(terminations[-1]))

    def _frames(self, number: int, values: Any) -> Array:
        spec, space, frame = self.spec, self._storage.observation_space, column_types(self.spec).frames
        if spec.frame_stack > 1 and space.shape == spec.obs_shape:
            if not np.array_equal(values[1:, :-1], values[:-1, 1:]):
                raise self._fault(f"the observations of episode {number} are not stacks of frames, oldest first")
            values = values[:, -1]
        elif not isinstance(space, spaces.Box):
            values = [self._convert(obs) for obs in _one_by_one(values)]
        elif len(space.shape) == 3 and len(frame.shape) == 3 and image_axes(space.shape)[0]:
            values = np.moveaxis(values, 1, 3)  # Channels go last.
        return np.asarray(values, frame.base).reshape(len(values), *frame.shape)

    def _actions(self, number: int, rows: Array) -> Array:
        space = self._action_space
        if not self.spec.discrete:
            return rows.astype(np.float32).reshape(len(rows), self.spec.action_size)
        counts, firsts = np.hstack([choices(part) for _, part in parts(space)])
        rows = rows - firsts
        if ((rows < 0) | (rows >= counts) | (rows % 1 != 0)).any():
            raise self._fault(f"episode {number} has an action that is not in {space}")
        return np.asarray(np.ravel_multi_index(tuple(rows.astype(int).T), tuple(counts)))

    def _fault(self, cause: str, remedy: str = "Mend it, or make it again.") -> ConfigError:
        return _Fault(f"data.id={self.name} cannot be used: {cause}. {remedy}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _Fault:
            raise
        except HarnessError as error:
            raise self._fault(str(error).rstrip("."), "") from None
        except Exception as error:  # Minari, h5py, Arrow and Pillow each have errors of their own.
            raise self._fault(
                f"a file is cut off or damaged ({type(error).__name__}: {error})", "Copy or make it again."
            ) from error


class _Fault(ConfigError):
    """Already names the data set."""


def write(dataset: Dataset, folder: Path, metadata: dict[str, Any]) -> Iterator[None]:
    """Write `dataset` to `folder`/data, yielding after each episode. Of a stack, only the newest frame is stored."""
    import h5py
    import minari
    from minari.dataset.minari_storage import MinariStorage

    spec, (frames, actions, rewards, ends, terminated) = dataset.spec, dataset.columns
    observations: Space
    if spec.obs_dtype == "uint8":
        observations = spaces.Box(0, round(1 / spec.obs_scale), frames.shape[1:], np.uint8)
    else:
        observations = spaces.Box(np.array(spec.obs_low, np.float32), np.array(spec.obs_high, np.float32))
    path = folder / "data" / "main_data.hdf5"
    try:
        storage = MinariStorage.new(path.parent, observations, spaces.Discrete(spec.num_actions), jpeg_encoding=False)
        with h5py.File(path, "w", track_order=True) as file:
            for number, (start, stop) in enumerate(pairwise(np.append(0, ends))):
                group, last = file.create_group(f"episode_{number}"), np.arange(start, stop) == stop - 1
                group.attrs.update(id=number, total_steps=stop - start)
                seen = frames[start + number : stop + number + 1]
                group.create_dataset("observations", data=seen, compression=1 if seen.nbytes > 1 << 16 else None)
                group["actions"] = actions[start:stop].astype(np.int64)
                group["rewards"] = rewards[start:stop]
                group["terminations"] = last & terminated[number]
                group["truncations"] = last & ~terminated[number]
                yield
        counts = {"total_episodes": len(ends), "total_steps": len(rewards), "dataset_size": storage.get_size()}
        storage.update_metadata({"dataset_id": folder.name, "minari_version": minari.__version__, **counts, **metadata})
    except OSError as error:
        raise unwritable(path, error) from error


def _find(name: str) -> Path:
    store = Path(os.environ.get("MINARI_DATASETS_PATH", Path.home() / ".minari" / "datasets"))
    for folder in (store / name / "data", Path(name).expanduser() / "data", Path(name).expanduser()):
        if (folder / "metadata.json").is_file():
            return folder
    raise _Fault(
        f"data.id={name} is neither in {store} nor a folder that holds data/metadata.json. "
        "Fetch it with `minari download`, set MINARI_DATASETS_PATH, or give its folder."
    )


def _one_by_one(values: Any) -> list[Any]:
    """A sequence of observations, from Minari's mapping or tuple of sequences."""
    if isinstance(values, dict):
        return [dict(zip(values, obs, strict=True)) for obs in _one_by_one(tuple(values.values()))]
    return list(zip(*map(_one_by_one, values), strict=True)) if isinstance(values, tuple) else list(values)


def _outline(space: Space) -> Any:
    """Equal for spaces whose values can stand for each other."""
    return space.shape if isinstance(space, spaces.Box) else space
