"""What a recording cannot follow: Python state that changes, and anything that an update does besides computing."""

import gc
import operator
import pickle
import random
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from harness.nn.context import Context
from harness.nn.layout import Layout
from harness.nn.parameter import Parameter
from harness.nn.reach import MISSING, Reach, contents, mapping_of
from harness.nn.settings import Settings
from harness.origins import runs_users_code

_SETTLED = (Context, Settings, Layout, Parameter, Tensor, torch.dtype, torch.device, slice, range, np.generic)
_MOST_BYTES = 1 << 14
_ESCAPES = ("numpy", "tolist", "__array__", "__dlpack__", "__repr__", "__format__", "__reduce_ex__")
# Packages whose functions only compute, and their few that do more.
_PURE = {"abc", "builtins", "collections", "contextlib", "copy", "dataclasses", "einops", "enum", "functools"}
_PURE |= {"harness", "importlib", "frozen_importlib", "itertools", "math", "numpy", "operator", "torch", "typing"}
_IMPURE = {"print", "open", "input", "breakpoint", "save", "savez", "savetxt", "load"}


class PythonState:
    """Whether everything that a learner's update can reach is still the same object."""

    def __init__(self, learner: Any) -> None:
        reach = Reach(learner, ["update"], _SETTLED)
        self._containers, self._names, self._cells = reach.containers, reach.names, reach.cells
        self._views = [each.values() if isinstance(each, dict) else each for each in self._containers]
        self._slots = [(mapping_of(namespace), name) for namespace, name in self._names]
        self._copies = [each.copy() for each in self._containers]
        self._contents = self._look()
        # A tensor with no axis would be recorded as a number. Any other from outside the learner is refused.
        self._values = [each for each in reach.leaves if not isinstance(each, _SETTLED) or _is_number(each)]
        self._pickled = _fingerprint(self._values)
        if len(self._pickled) > _MOST_BYTES:
            largest = max(self._values, key=lambda value: len(_fingerprint([value])))
            raise NotImplementedError(f"it can reach a {type(largest).__name__} that is too large to watch for changes")

    def unchanged(self) -> bool:
        now = self._look()
        same = len(now) == len(self._contents) and all(map(operator.is_, now, self._contents))
        return same and (not self._values or _fingerprint(self._values) == self._pickled)

    def restore(self) -> None:
        """Undo what a trial run of the update has changed."""
        for container, copy in zip(self._containers, self._copies, strict=True):
            container.clear()
            (container.update if isinstance(container, dict) else container.extend)(copy)
        held = self._contents[len(self._contents) - len(self._names) - len(self._cells) :]
        for (namespace, name), value in zip(self._names, held, strict=False):
            if mapping_of(namespace).get(name, MISSING) is not value:
                _assign(namespace, name, value)
        for value, before in zip(self._values, pickle.loads(self._pickled), strict=True):
            _refill(value, before)
        for cell, value in zip(self._cells, held[len(self._names) :], strict=True):
            if value is not MISSING:
                cell.cell_contents = value

    def _look(self) -> list[Any]:
        found = [item for view in self._views for item in view]
        if self._slots or self._cells:
            found += [mapping.get(name, MISSING) for mapping, name in self._slots]
            found += map(contents, self._cells)
        return found


def _is_number(value: Any) -> bool:
    return isinstance(value, Tensor) and not value.ndim


def _fingerprint(values: list[Any]) -> bytes:
    return pickle.dumps([value.item() if _is_number(value) else value for value in values])


def _refill(value: Any, before: Any) -> None:
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value[...] = before
    elif isinstance(value, np.random.Generator):
        value.bit_generator.state = before.bit_generator.state
    elif isinstance(value, set | deque):
        value.clear()
        (value.update if isinstance(value, set) else value.extend)(before)


def _assign(namespace: Any, name: str, value: Any) -> None:
    if not isinstance(namespace, type):
        namespace[name] = value
    elif value is MISSING:
        delattr(namespace, name)
    else:
        setattr(namespace, name, value)


@contextmanager
def without_effects(learner: Any) -> Iterator[None]:
    """For trial runs of an update. One that prints, logs, draws or changes Python state is stopped, and undone."""
    state, generators = PythonState(learner), (random.getstate(), np.random.get_state())
    try:
        with _NoEscape(), _only_computing(type(learner)):
            yield
        if not state.unchanged():
            raise NotImplementedError("it changes Python state, such as an attribute or a global variable")
        if pickle.dumps(generators) != pickle.dumps((random.getstate(), np.random.get_state())):
            raise NotImplementedError("it draws from a global generator")
    except BaseException:
        state.restore()
        random.setstate(generators[0])
        np.random.set_state(generators[1])
        raise


class _NoEscape(TorchFunctionMode):
    """Refuses the ways to a tensor's values that the tracer would not see."""

    def __torch_function__(self, func: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in _ESCAPES:
            raise NotImplementedError(f"it reads a tensor's values in Python, by {func.__name__}")
        return func(*args, **kwargs or {})


@contextmanager
def _only_computing(learner: type) -> Iterator[None]:
    """Refuses a call from the user's code to anything that a recording would leave out, before it is made."""
    if learner.__module__.startswith("harness."):
        yield
        return
    refused: list[str] = []
    entry = {each for each, _ in traceback.walk_stack(sys._getframe())}

    def watch(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and runs_users_code(frame):
            module = function.__module__ or type(function.__self__).__module__
            name = function.__name__
        elif event == "call" and frame.f_back and runs_users_code(frame.f_back) and not runs_users_code(frame):
            module, name = frame.f_globals.get("__name__", "builtins"), frame.f_code.co_name
        else:
            return
        if (module.partition(".")[0].lstrip("_") not in _PURE or name in _IMPURE) and not _importing(frame, entry):
            refused.append(f"it calls {module.removeprefix('builtins')}.{name}()".replace(" .", " "))
            raise NotImplementedError(refused[0])

    earlier, collecting = sys.getprofile(), gc.isenabled()
    gc.disable()  # Or some finaliser could run, as if the update had called it.
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None if hasattr(earlier, "enable") else earlier)
        getattr(earlier, "enable", int)()  # cProfile installs itself.
        if collecting:
            gc.enable()
    if refused:  # The update caught the exception.
        raise NotImplementedError(refused[0])


def _importing(frame: FrameType, outer: set[FrameType]) -> bool:
    """An import happens once whatever the path, and one that is cut short leaves its package broken."""
    return any(each.f_code.co_name == "<module>" for each, _ in traceback.walk_stack(frame) if each not in outer)
