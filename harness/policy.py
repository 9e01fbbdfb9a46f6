"""Using the policy that a solve-mode run chose."""

import pickle
from collections.abc import Callable
from pathlib import Path

from harness.errors import StudyError
from harness.spec import Array


def load_policy(run: Path | str) -> Callable[[Array], Array]:
    """The greedy policy saved in the folder `run`, with its own normaliser.

    It maps observations [1, N, ...] to actions [1, N, ...]. The file is a pickle, so load only policies that you trust.
    """
    path = Path(run) / "policy.pkl"
    if not path.is_file():
        raise StudyError(f"{run} has no saved policy. Give the folder of a finished run with mode=solve, under runs/.")
    return pickle.loads(path.read_bytes())
