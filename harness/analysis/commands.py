"""The commands that read a study. Each imports what it needs when it runs, so that `--help` is quick."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from harness.errors import ConfigError

FORMATS = ("table", "json", "csv", "markdown", "latex", "html")
SUFFIXES = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html", ".htm": "html"}


def print_results(study_path: Path | str) -> None:
    """The compact table that ends a launch."""
    from harness.analysis import formats, report, study

    formats.show(report.summary(study.load(study_path)))


def report(argv: list[str]) -> int:
    parser = _parser("report", "Write a study's results, comparisons, figures and protocol card.")
    add = parser.add_argument
    add("--format", type=str.lower, choices=FORMATS, help="default: as --output ends, or else table")
    add("-o", "--output", type=Path, metavar="FILE", help="in place of standard output")
    add("--figures", type=Path, metavar="FOLDER", help="also write every figure there, as PDF, PNG and CSV")
    add("--card", action="store_true", help="only the protocol card")
    add("--table", metavar="NAME", help="only this table, as CSV or JSON: results, seeds, differences, runs...")
    add("--metric", type=str.lower, help="score by episode_return, reward_rate or episode_mean")
    add("--window", type=_window, default=(0.0, 1.0), metavar="FROM:TO", help="score part of each run, such as 0.5:1")
    add("--discount", type=float, default=1.0, help="discount returns by this much a step")
    add("--target", type=float, help="the online score at which sample efficiency is measured")
    options = parser.parse_args(argv)
    kind = options.format or SUFFIXES.get(options.output.suffix.lower() if options.output else "")
    kind = kind or ("csv" if options.table else "table")

    from harness.analysis import output, study

    output.check(kind, options.output, table=options.table, card=options.card)
    loaded = study.load(options.study, metric=options.metric, window=options.window, discount=options.discount)
    if options.figures:
        written = output.write_figures([chart for _, chart in loaded.charts], options.figures)
        print(f"Figures: {written} in {options.figures}", file=sys.stderr)
    output.write_report(loaded, kind, options.output, table=options.table, card=options.card, target=options.target)
    return 0


def explain(argv: list[str]) -> int:
    parser = ArgumentParser(prog="harness explain", description="Account for a run's score, segment by segment.")
    parser.add_argument("study", nargs="?", type=Path, help="a study or a run's folder; default: the latest study")
    parser.add_argument("run", nargs="?", help="a run's id, or its start; default: the median run of each row")
    options = parser.parse_args(argv)
    place, run_id = options.study, options.run
    if place and run_id is None and (place / "plan.json").is_file():
        place, run_id = place.resolve().parent.parent, place.resolve().name
    elif place and run_id is None and not place.exists() and len(place.parts) == 1:
        place, run_id = None, str(place)

    from harness.analysis.study import load

    load(place).explain(run_id)
    return 0


def export(argv: list[str]) -> int:
    parser = _parser("export", "Write a small archive from which `harness report` rebuilds every table and figure.")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: the study's name, with .zip")
    parser.add_argument("--rewards", action="store_true", help="add every step's reward, which --discount needs")
    options = parser.parse_args(argv)

    from harness.analysis import archive, output
    from harness.store.study import StudyFolder

    folder = StudyFolder.open(options.study)
    path = options.output or Path(f"{folder.path.resolve().name}.zip")
    output.check_destination(path)
    archive.export(folder, path, rewards=options.rewards)
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.2f} MB). Read it with: harness report {path}")
    return 0


def play(argv: list[str]) -> int:
    parser = _parser("play", "Play the saved policy of each solve-mode row's median run, or of one run, to a GIF.")
    parser.add_argument("-o", "--output", type=Path, default=Path("playback"), metavar="FOLDER", help="%(default)s")
    parser.add_argument("--seed", type=int, help="of the episode; default: the first of mode.eval_seeds, or 0")
    options = parser.parse_args(argv)
    if options.seed is not None and options.seed < 0:
        raise ConfigError(f"--seed {options.seed} is not allowed: give a number from 0 up.")

    from harness import playback

    for line in playback.play(options.study, options.output, options.seed):
        print(line)
    return 0


def dashboard(argv: list[str]) -> int:
    parser = _parser("dashboard", "Save a W&B workspace for a study's runs and results.")
    parser.add_argument("--print", action="store_true", help="print its definition as JSON; needs no account")
    options = parser.parse_args(argv)

    from harness.store.study import StudyFolder
    from harness.tracking import dashboard

    folder = StudyFolder.open(options.study)
    print(dashboard.definition(folder) if options.print else "\n".join(dashboard.save(folder)))
    return 0


def _parser(name: str, description: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"harness {name}", description=description)
    parser.add_argument("study", nargs="?", type=Path, help="default: the latest under studies/")
    return parser


def _window(text: str) -> tuple[float, float]:
    try:
        first, last = text.split(":")
        return float(first or 0), float(last or 1)
    except ValueError:
        raise ArgumentTypeError(f"{text} is not two fractions of the run, such as 0.5:1 for its second half") from None
