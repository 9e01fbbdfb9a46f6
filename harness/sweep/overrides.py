"""Overrides in Hydra's grammar, each read as the list of values that one key takes in a sweep."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, RangeSweep
from hydra.errors import HydraException

from harness.config.launch import MAX_RUNS
from harness.errors import ConfigError
from harness.sweep import tuples

DELETE = object()  # The value of `~key`.
_TEXT_KEYS = ("study", "label")  # Never swept, so their values need none of the grammar's quoting.
_INCLUSIVE_RANGE = re.compile(r"(\d+)\.\.(\d+)")
_PARSER = OverridesParser.create()

Options = Callable[[str], list[str]]  # The options of a config group; none for a plain key.


@dataclass(frozen=True)
class Axis:
    key: str
    values: Sequence[Any]


def from_command_line(lines: Sequence[str], options: Options) -> list[Axis]:
    axes = [axis for line in lines for axis in _unfolded(parse_axis(line, options), options)]
    for first, second in pairwise(axes):
        if first.key == second.key and first.values != second.values:
            raise ConfigError(
                f"{first.key} is given twice in a row, as when a shell expands braces, and only the last would count. "
                f"To sweep it, write {first.key}=A,B or {first.key}=0..4; quote any value that has braces."
            )
    return axes


def from_mapping(values: Any, where: str, options: Options) -> list[Axis]:
    """The overrides of an experiment file. Text is read as on the command line; other values stand as they are."""
    if not isinstance(values, Mapping | None):
        raise ConfigError(f"{where}={values} is not allowed: write one override a line, as in `algo: dqn,c51`.")
    axes = []
    for name, value in (values or {}).items():
        is_text = isinstance(value, str)
        axis = parse_axis(f"{name}={value}", options) if is_text else Axis(str(name).lstrip("+"), [value])
        axes += _unfolded(axis, options)
    return axes


def _unfolded(axis: Axis, options: Options) -> list[Axis]:
    """For a group or the seed, a list can only mean a sweep. A mapping changes a group, and leaves its choice alone."""
    key, [value, *others] = axis.key, axis.values
    if not others and isinstance(value, list) and value and (key == "seed" or options(key)):
        return [Axis(key, value)]
    if not others and isinstance(value, Mapping) and options(key):
        return [Axis(f"{key}.{name}", [inner]) for name, inner in value.items()]
    return [axis]


def parse_axis(line: str, options: Options) -> Axis:
    key, _, text = line.lstrip("+").partition("=")
    if key in _TEXT_KEYS and text != "null" and not re.fullmatch(r"(['\"]).*\1", text) and "=" in line:
        return Axis(key, [text])
    try:
        override = _PARSER.parse_overrides([tuples.mark(line)])[0]
    except HydraException as error:
        problem = str(error).splitlines()[0].partition(" expecting")[0]
        raise ConfigError(
            f"Cannot read {line} ({problem}). Write key=value, or key=a,b with no spaces for a sweep. "
            f"""Text with special characters needs two layers of quotes, as in 'key="a (b)"'."""
        ) from None
    values = _values(override, options)
    if not values:
        raise ConfigError(f"{line} gives no values, so there is nothing to run. Write a range as low..high.")
    return Axis(override.get_key_element().lstrip("+~"), values)


def check_size(runs: float, what: str) -> None:
    if runs > MAX_RUNS:
        raise ConfigError(f"{what} makes {runs:,.0f} runs, and one command takes {MAX_RUNS:,}. Launch it in parts.")


def _values(override: Override, options: Options) -> Sequence[Any]:
    line, value = str(override.input_line), override.value()
    if override.is_delete():
        if override.key_or_group == "seed":
            raise ConfigError(f"{line} is not allowed: every run needs a seed.")
        return [DELETE]
    if override.is_interval_sweep():
        raise ConfigError(f"{line} has no list of values. List them, or give the range to search.space.")
    if isinstance(value, Glob):
        return value.filter(options(override.key_or_group))
    if isinstance(value, RangeSweep):
        span = (value.stop or 0) - (value.start or 0)
        check_size(span / value.step if value.step else math.inf, line)
    values: list[Any] = []
    items: Any = override.sweep_iterator() if override.is_sweep_override() else [override._value]
    for item in items:
        if isinstance(item, str) and (ends := _INCLUSIVE_RANGE.fullmatch(item)):
            check_size(len(values) + int(ends[2]) + 1 - int(ends[1]), line)
            values += range(int(ends[1]), int(ends[2]) + 1)
        else:
            values.append(Override._convert_value(item))  # Drops the quotes of strings, at any depth.
    return values
