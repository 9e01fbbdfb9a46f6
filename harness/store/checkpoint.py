"""A pack in mid-flight, pickled. Only workers and the mirror read these files; no report does."""

import pickle
from pathlib import Path
from typing import Any

import cloudpickle

from harness.store.files import atomic


def save(path: Path, value: Any, *, durable: bool = True) -> None:
    with atomic(path, durable=durable) as file:
        cloudpickle.dump(value, file, protocol=5)  # This protocol writes arrays without copying them first.


def load(path: Path) -> Any:
    """What was saved, or None if the file is missing or cut off: whatever it held can be computed again."""
    try:
        with path.open("rb") as file:
            return pickle.load(file)
    except FileNotFoundError:
        return None
    except (EOFError, pickle.UnpicklingError) as error:
        print(f"{path} is damaged ({error}), so its runs start again. Their results will be the same.", flush=True)
        return None
