"""The user's own settings, which must reach their code as typed although they are stored as JSON.

What JSON lacks is stored under a tag: `{"$tuple": [3, 4]}`, `{"$float": "inf"}` or `{"$dict": [[1, 5.0]]}`.
A secret (`harness.config.secrets`) is stored as `{"$env": EXPRESSION, ...}`.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import PlainSerializer

SECRET = "$env"


def encode(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, list | tuple):
        items = [encode(item) for item in value]
        return {"$tuple": items} if isinstance(value, tuple) else items
    if not isinstance(value, dict):
        return value
    if all(isinstance(key, str) and not key.startswith("$") for key in value):
        return {key: encode(item) for key, item in value.items()}
    return {"$dict": [[encode(key), encode(item)] for key, item in value.items()]}


Verbatim = Annotated[Any, PlainSerializer(encode, when_used="json")]


def _stand_in(secret: dict[str, Any]) -> str:
    return f"{secret[SECRET]}#{secret['digest']}"


def decode(stored: Any, reveal: Callable[[dict[str, Any]], Any] = _stand_in) -> Any:
    """The value as it was typed. By default each secret becomes its expression and digest, as text."""
    if isinstance(stored, list):
        return [decode(item, reveal) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if SECRET in stored:
        return reveal(stored)
    if "$float" in stored:
        return float(stored["$float"])
    if "$tuple" in stored:
        return tuple(decode(stored["$tuple"], reveal))
    return {decode(key): decode(item, reveal) for key, item in stored.get("$dict", stored.items())}


def readable(stored: Any) -> Any:
    """For tables and W&B: plain JSON, in which each tagged value is the text that Python would print for it."""
    if isinstance(stored, list):
        return [readable(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if stored.keys() & {SECRET, "$float", "$tuple", "$dict"}:
        return str(decode(stored))
    return {key: readable(item) for key, item in stored.items()}
