"""A report before it has a format: headings, tables and notes of plain text."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.analysis.wording import NOTHING

Entry = Mapping[str, Any]


class Column(NamedTuple):
    header: str
    cell: Callable[[Entry], str]
    text: bool = False  # Words, which align left and may wrap. Otherwise numbers.
    optional: bool = False  # Left out when no row has a value.


def column(header: str, key: str, spell: Callable[[Any], str], *, optional: bool = False) -> Column:
    return Column(header, lambda entry: spell(entry[key]), spell is str, optional)


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Notes:
    lines: list[str]


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[Column]
    rows: list[list[str]]

    @classmethod
    def of(cls, caption: str, columns: Iterable[Column], entries: list[dict[str, Any]]) -> "Table":
        cells = [(each, [each.cell(entry) or NOTHING for entry in entries]) for each in columns]
        kept = [(each, values) for each, values in cells if not each.optional or set(values) - {NOTHING}]
        return cls(caption, [each for each, _ in kept], [list(row) for row in zip(*(v for _, v in kept), strict=True)])


@dataclass(frozen=True)
class Picture:
    caption: str
    svg: bytes


Block = Heading | Notes | Table | Picture
