"""The paths that the user's code handles, which are the only trace of a file that it has C code read."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from harness.origins import is_users

_OURS = f"{Path(__file__).parents[1]}/"
_MOST_EVENTS = 3_000_000  # About a second's worth. Whatever follows runs unwatched, at its own speed.
_MOST_LOOKS = 200  # At the calls of any one function.


@contextmanager
def noting_mentions(note: Callable[[list[str]], None]) -> Iterator[None]:
    """Gives `note` the text that the user's functions hold, pass to libraries or get back from them."""
    if sys.getprofile():  # A profiler, or this same watch.
        yield
        return
    found: set[str] = set()
    looks: Counter[CodeType] = Counter()
    left = _MOST_EVENTS

    def hear(frame: FrameType, event: str, result: Any) -> None:
        nonlocal left
        if not (left := left - 1):
            sys.setprofile(None)
        if event[1] == "_" or not ((own := _is_users(frame)) or (frame.f_back and _is_users(frame.f_back))):
            return  # The events of C functions, such as c_call, come without arguments.
        looks[code := frame.f_code] += 1
        if looks[code] <= _MOST_LOOKS:
            values = [result, *frame.f_locals.values()] if own or event == "call" else [result]
            found.update(str(each) for each in (*values, *code.co_consts * own) if issubclass(type(each), str | Path))

    sys.setprofile(hear)
    try:
        yield
    finally:
        sys.setprofile(None)
        note(sorted(found))


def _is_users(frame: FrameType) -> bool:
    return _is_users_file(frame.f_code.co_filename)


@cache
def _is_users_file(file: str) -> bool:
    return is_users("", file) and not file.startswith(_OURS)
