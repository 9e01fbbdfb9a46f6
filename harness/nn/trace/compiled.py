"""Deciding whether a recording can stand for a learner's update, and running it if so."""

import inspect
import operator
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from harness.nn.context import Context, Settings
from harness.nn.layout import Layout
from harness.nn.parameter import Parameter
from harness.nn.parts import assemble, dismantle
from harness.nn.trace.backend import TraceBackend
from harness.nn.trace.program import Program
from harness.nn.trace.tracer import Tracer

_SETTLED = (Context, Settings, Layout, Parameter, Tensor, type, str, int, float, type(None))


class CompiledUpdate:
    """`learner.update`, through a recording where that is sure to compute the same.

    It is not where the update uses an operation that the machine lacks, reads a tensor's value in Python, reads the
    clock, or depends on Python state that changes. It then runs as written, and `obstacle` says why.
    """

    def __init__(self, learner: Any, context: Context) -> None:
        self.learner, self.context = learner, context
        self.obstacle: str | None = None
        self._forget()

    def __call__(self, batch: Any) -> dict[str, Tensor]:
        if self.context.fast and self._sound():
            fields = [field.contiguous() for field in batch if field is not None]
            shapes = [(field.shape, field.dtype) for field in fields]
            if recording := self._recordings.get(self._key(shapes)) or self._record(batch, shapes):
                return recording.run(fields, self.context)
        return self.learner.update(batch)

    def __getstate__(self) -> dict[str, Any]:
        self._sound()
        return {"learner": self.learner, "context": self.context, "obstacle": self.obstacle}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def _forget(self) -> None:
        self._recordings: dict[tuple[Any, ...], _Recording] = {}
        self._periods: list[int] = []
        self._state: _PythonState | None = None

    def _key(self, shapes: list[Any]) -> tuple[Any, ...]:
        updates = self.context.updates
        return (*shapes, *[updates % period == 0 for period in self._periods])

    def _sound(self) -> bool:
        if self._state and not self._state.unchanged():
            self.obstacle = "the learner's attributes change between updates"
            self._forget()
        return self.obstacle is None

    def _record(self, batch: Any, shapes: list[Any]) -> "_Recording | None":
        try:
            self._state = _PythonState(self.learner)
            recording = _Recording(self.learner, self.context, batch)
        except Exception as error:  # If it is a fault of the learner's, it recurs when the update runs as written.
            self.obstacle = f"{type(error).__name__}: {error}"
            self._forget()
            return None
        self._periods += sorted(recording.periods - set(self._periods))
        self._recordings[self._key(shapes)] = recording
        return recording


class _Recording:
    """Made on a stand-in for the learner that packs one run, so that no instruction can reach across runs."""

    def __init__(self, learner: Any, context: Context, batch: Any) -> None:
        frame, arrays = dismantle((learner, context), context.runs)
        blanks = [_blank(array) for array in arrays]
        stand_in, blank_context = assemble(frame, blanks)
        for changing in ("steps", "updates", "host", "rng", "settings"):
            delattr(blank_context, changing)
        blank_batch = type(batch)(*(None if field is None else _blank(field) for field in batch))
        outside = [*filter(torch.is_tensor, (*batch, *arrays))]
        if not all(tensor.is_contiguous() for tensor in filter(torch.is_tensor, arrays)):
            raise NotImplementedError("the learner keeps a tensor that is not contiguous")

        # State that is out of sight, such as a module's own generator, shows as a difference between two recordings.
        state, generators = _PythonState(stand_in), _global_generators()
        known = [*filter(torch.is_tensor, (*blank_batch, *blanks))]
        takes = [_trace(stand_in, blank_context, blank_batch, known, context.updates) for _ in range(2)]
        (self._program, backend, results), (again, _, _) = takes
        if not (state.unchanged() and generators == _global_generators() and self._program.same_as(again)):
            raise NotImplementedError("the update changes Python state")

        self.periods, self._draws = backend.periods, backend.draws
        self._results = {name: torch.empty(context.runs, *shape) for name, (_, shape) in results.items()}
        for place, tensor in enumerate(outside):
            self._program.bind(place, tensor)
        for name, (place, _) in results.items():
            self._program.bind(place, self._results[name])

    def run(self, fields: Sequence[Tensor], context: Context) -> dict[str, Tensor]:
        """The results are overwritten by the next call."""
        self._program.rebind(fields)
        for place, method, shape in self._draws:
            self._program.bind(place, context.backend.random(context, method, shape))
        self._program.run(context.progress, context.diverged)
        return self._results


def _trace(
    learner: Any, context: Context, batch: Any, known: Sequence[Tensor], updates: int
) -> tuple[Program, TraceBackend, dict[str, tuple[int, torch.Size]]]:
    """One update's program. With it, for each metric, its outside buffer and its shape for one run."""
    tracer, results = Tracer(), {}
    for tensor in known:
        tracer.declare(tensor)
    backend = context.backend = TraceBackend(tracer, updates)
    with _NoEscape(), tracer:
        for name, value in learner.update(batch).items():
            if value.shape[:1] != (1,):
                raise NotImplementedError(f"the metric {name} has no run axis")
            results[name] = len(tracer.outside), value.shape[1:]
            tracer.declare(result := torch.empty(value.shape))
            result.copy_(value.detach())
    return Program(tracer.instructions, len(tracer.outside), backend.tables), backend, results


class _PythonState:
    """Whether every attribute and item that a learner holds, however deep, is still the same object."""

    def __init__(self, learner: Any) -> None:
        self._views = list(_containers(learner, set()))
        self._contents = [item for view in self._views for item in view]

    def unchanged(self) -> bool:
        contents = [item for view in self._views for item in view]
        return len(contents) == len(self._contents) and all(map(operator.is_, contents, self._contents))


def _containers(value: Any, seen: set[int]) -> Iterator[Any]:
    """Live views of the contents of every mutable thing within `value`."""
    if id(value) in seen or isinstance(value, _SETTLED):
        return
    seen.add(id(value))
    if inspect.ismethod(value):
        yield from _containers(value.__self__, seen)
    if hasattr(value, "__dict__") or isinstance(value, dict | list | tuple):
        view = (
            value if isinstance(value, list | tuple) else (value if isinstance(value, dict) else vars(value)).values()
        )
        if not isinstance(value, tuple):
            yield view
        for item in view:
            yield from _containers(item, seen)
    else:
        raise NotImplementedError(f"the learner keeps a {type(value).__name__}, whose changes cannot be watched")


class _NoEscape(TorchFunctionMode):
    """Refuses the ways to a tensor's values that the tracer would not see."""

    def __torch_function__(self, func: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in ("numpy", "tolist", "__array__", "__dlpack__"):
            raise NotImplementedError(f"Tensor.{func.__name__}")
        return func(*args, **kwargs or {})


def _blank(array: Any) -> Any:
    if not isinstance(array, Tensor):
        return array[:1].copy()
    return torch.zeros(1, *array.shape[1:], dtype=array.dtype, requires_grad=array.requires_grad)


def _global_generators() -> tuple[Any, ...]:
    return random.getstate(), repr(np.random.get_state()[2:]), np.random.get_state()[1][0]  # type: ignore[index]
