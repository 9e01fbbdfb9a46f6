"""From a command line to finished runs: Hydra in, typed run configs out, packed and run here or on SLURM."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.config.run import RunConfig


def compose_runs(argv: Sequence[str]) -> "list[RunConfig]":
    """The checked settings of every run that `harness run` would make of `argv`. Nothing is written."""
    # Imported here, so that workers and `status` load no Hydra.
    from harness.sweep.compose import Sweep
    from harness.sweep.plan import make_plan

    return [run.config for run in make_plan(Sweep.parse(argv)).runs]
