"""Writing a report or its figures, in the format that was asked for."""

import io
import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from harness.analysis import formats, report
from harness.analysis.card import card as protocol_card
from harness.analysis.chart import Chart
from harness.analysis.document import Block, Picture
from harness.analysis.study import Study
from harness.errors import ConfigError
from harness.store.files import atomic

# JSON holds all the first kind. The second are the records themselves, which are given only by name.
SUMMARIES = (
    *("results", "seeds", "differences", "break_even", "measures", "sensitivity"),
    *("by_metric", "by_length", "aggregates", "improvements"),
)
RECORDS = ("runs", "segments", "episodes", "bins", "evaluations", "training")


def check(kind: str, path: Path | None, *, table: str | None, card: bool) -> None:
    """Refuse what cannot be written before the study is read."""
    if table is not None and table not in (*SUMMARIES, *RECORDS):
        raise ConfigError(f"--table {table} is not a table. Choose from: {', '.join((*SUMMARIES, *RECORDS))}.")
    if table and kind not in ("csv", "json"):
        raise ConfigError(f"--table {table} does not go with --format {kind}. Use csv or json, or leave it out.")
    if card and kind in ("csv", "json"):
        raise ConfigError(f"--card does not go with --format {kind}. Use table, markdown, latex or html.")
    if path is not None:
        check_destination(path)


def check_destination(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ConfigError(f"--output {path} is not a file. Name a file, such as {path / 'report.html'}.")
    if any(
        (path.parent / name).exists() and path.name in (name, "result.json") for name in ("study.json", "plan.json")
    ):
        raise ConfigError(f"--output {path} would overwrite part of a study. Choose another name.")


def write_report(
    study: Study, kind: str, path: Path | None, *, table: str | None, card: bool, target: float | None
) -> None:
    if kind == "csv":
        text = formats.csv(_table(study, table or "results", target))
    elif kind == "json":
        tables = {name: records(_table(study, name, target)) for name in ([table] if table else SUMMARIES)}
        text = json.dumps(tables[table] if table else {"study": study.name, **vars(study.view), **tables}, indent=1)
        text += "\n"
    elif kind == "table":
        buffer = io.StringIO() if path else None
        formats.show(_document(study, kind, card, target), buffer)
        text = buffer.getvalue() if buffer else ""
    else:
        text = formats.WRITERS[kind](_document(study, kind, card, target))
    if path is None:
        sys.stdout.write(text)
    else:
        with atomic(path) as file:
            file.write(text.encode())


def _table(study: Study, name: str, target: float | None) -> pd.DataFrame:
    if name == "measures":
        return study.measures(target)
    return getattr(study, name) if name in RECORDS else getattr(study, name)()


def records(frame: pd.DataFrame) -> list[Any]:
    """With null for NaN, which JSON lacks."""
    return json.loads(frame.to_json(orient="records", double_precision=15))


def _document(study: Study, kind: str, card: bool, target: float | None) -> list[Block]:
    if card:
        return protocol_card(study.contests)
    pictures: dict[Any, list[Block]] = defaultdict(list)
    if kind == "html":
        from harness.analysis import draw

        for owner, chart in study.charts:
            pictures[owner].append(Picture(chart.caption, *draw.pictures(chart, "svg")))
    return [*report.full(study, target, pictures), *([] if kind == "table" else protocol_card(study.contests))]


def write_figures(charts: list[Chart], folder: Path) -> int:
    from harness.analysis import draw

    for chart in charts:
        files = [*draw.pictures(chart, "pdf", "png"), formats.csv(chart.frame()).encode()]
        for suffix, content in zip(("pdf", "png", "csv"), files, strict=True):
            with atomic(folder / f"{chart.name}.{suffix}", durable=False) as file:
                file.write(content)
    return len(charts)
