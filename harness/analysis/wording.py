"""How numbers, seeds and settings are spelled in every table, note and figure."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

NOTHING = "-"


def number(value: float) -> str:
    """About four significant digits, with no exponent at the sizes that returns have."""
    if not math.isfinite(value):
        return NOTHING
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    return f"{value:,.{max(0, 3 - magnitude)}f}" if -3 <= magnitude < 9 else f"{value:.3g}"


def count(value: float) -> str:
    return f"{value:,.0f}" if math.isfinite(value) else NOTHING


def percent(value: float) -> str:
    return f"{value:.0%}" if math.isfinite(value) else NOTHING


def fraction(value: float) -> str:
    return f"{value:.3f}" if math.isfinite(value) else NOTHING


def interval(low: float, high: float, spell: Callable[[float], str] = number) -> str:
    return f"[{spell(low)}, {spell(high)}]" if math.isfinite(low) else NOTHING


def plural(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def seed_list(seeds: Iterable[int]) -> str:
    """Seeds as they are typed on the command line: `0..3, 7`."""
    stretches = groupby(enumerate(sorted(set(seeds))), key=lambda pair: pair[1] - pair[0])
    ends = [(seeds[0], seeds[-1]) for seeds in ([seed for _, seed in stretch] for _, stretch in stretches)]
    return ", ".join(str(first) if first == last else f"{first}..{last}" for first, last in ends)


def spell(settings: Mapping[str, Any]) -> str:
    """Settings as overrides: `lr=0.001 hidden_sizes=[64,64]`."""
    return " ".join(f"{key}={spell_value(value)}" for key, value in settings.items())


def spell_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def flatten(settings: Mapping[str, Any], prefix: str = "", *, verbatim: bool = False) -> dict[str, Any]:
    """Nested settings under dotted keys, less those that are not set. If `verbatim`, null and {} are values too."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{key}.", verbatim=verbatim)
        elif value not in (None, {}):
            flat[f"{prefix}{key}"] = value
        elif verbatim:
            flat[f"{prefix}{key}"] = spell_value(value)
    return flat


def differing(settings: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Of each flat mapping, the entries on which they do not all agree."""
    keys = dict.fromkeys(key for each in settings for key in each)
    varied = [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]
    return [{key: each[key] for key in varied if key in each} for each in settings]


def told_apart(title: str, settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """A title for each of several things that would otherwise share one."""
    return [f"{title} ({spell(own)})" if own else title for own in differing(settings)]
