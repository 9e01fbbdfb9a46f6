"""The commands that read a study. Each imports what it needs when it runs, so that `--help` is quick."""

from pathlib import Path


def print_results(study_path: Path | str) -> None:
    """The compact table that ends a launch."""
    from harness.analysis import formats, report, study

    formats.show(report.summary(study.load(study_path)))
