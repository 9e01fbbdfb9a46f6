"""Settings that came from `${oc.env:NAME}`. A study stores the expression and a digest, and never the value."""

import hashlib
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from harness.config.verbatim import SECRET, encode

_SHORTEST = 4  # A shorter value cannot be told from the ordinary words and numbers of a message.


class Secret(NamedTuple):
    path: tuple[Any, ...]  # Keys and indices, from the top of a run's settings.
    expression: str  # As typed.
    variables: tuple[str, ...]  # Those of the environment that it read.

    def mask(self, stored: Any) -> None:
        """Take the value out of `stored`, a run's encoded settings."""
        holder, place = _find(stored, self.path)
        holder[place] = {SECRET: self.expression, "variables": [*self.variables], "digest": digest(holder[place])}


def digest(encoded: Any) -> str:
    """Enough to tell two values apart in a table."""
    return hashlib.sha256(repr(encoded).encode()).hexdigest()[:6]


def conceal(value: Any, secrets: Iterable[Secret]) -> Any:
    """`value`, with `${oc.env:NAME}` wherever its text holds one of these variables, as a message or a path may."""
    values = {os.environ.get(name, ""): name for secret in secrets for name in secret.variables}

    def hide(each: Any) -> Any:
        if isinstance(each, dict):
            return {hide(key): hide(item) for key, item in each.items()}
        if isinstance(each, list | tuple):
            return [hide(item) for item in each]
        if isinstance(each, str):
            for text in sorted(values, key=len, reverse=True):
                each = each.replace(text, f"${{oc.env:{values[text]}}}") if len(text) >= _SHORTEST else each
        return each

    return hide(value) if values else value


def unconceal(text: str) -> str:
    return re.sub(r"\$\{oc\.env:(\w+)\}", lambda found: os.environ.get(found[1], found[0]), text)


def _find(stored: Any, path: tuple[Any, ...]) -> tuple[Any, Any]:
    """The container in which `path` ends, and the place in it."""
    holder, place = [stored], 0
    for key in path:
        node: Any = holder[place]
        if isinstance(node, dict) and "$dict" in node:
            holder, place = next(pair for pair in node["$dict"] if pair[0] == encode(key)), 1
        else:
            holder, place = node["$tuple"] if isinstance(node, dict) and "$tuple" in node else node, key
    return holder, place
