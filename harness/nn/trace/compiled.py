"""Deciding whether a recording can stand for a learner's update, and running it if so."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from harness.errors import HarnessError
from harness.nn.context import Context
from harness.nn.parts import assemble, dismantle
from harness.nn.trace.backend import TraceBackend
from harness.nn.trace.guards import PythonState, without_effects
from harness.nn.trace.program import Program
from harness.nn.trace.tracer import Tracer
from harness.origins import runs_users_code
from harness.spec import Array


class CompiledUpdate:
    """`learner.update`, through a recording where that is sure to compute the same.

    It is not where the update uses an operation that the machine lacks, reads a tensor's value in Python, reads the
    clock, has an effect such as printing, or depends on Python state that changes. It then runs as written, and
    `obstacle` says why. Either way, every metric of every update is added to its total.
    """

    def __init__(self, learner: Any, context: Context) -> None:
        self.learner, self.context = learner, context
        self.obstacle: str | None = None
        self._totals: dict[str, Tensor] = {}  # float64 [R]. Recordings hold their addresses.
        self._counts: dict[str, int] = {}
        self._forget()

    def __call__(self, batch: Any) -> dict[str, Tensor]:
        metrics = self._recorded(batch) if self.context.fast and self._sound() else None
        if metrics is None:
            metrics = self.learner.update(batch)
            for name, values in metrics.items():
                self._total(name).add_(_means(name, values, self.context))
        for name in metrics:
            self._counts[name] = self._counts.get(name, 0) + 1
        return metrics

    def take_means(self) -> dict[str, Array]:
        """[R] for each metric, over the updates that have returned it since the last call."""
        means = {name: self._totals[name].numpy(force=True) / count for name, count in self._counts.items()}
        for name in means:
            self._totals[name].zero_()
        self._counts = {}
        return means

    def __getstate__(self) -> dict[str, Any]:
        self._sound()
        return {key: vars(self)[key] for key in ("learner", "context", "obstacle", "_totals", "_counts")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def _forget(self) -> None:
        self._recordings: dict[tuple[Any, ...], _Recording] = {}
        self._periods: list[int] = []
        self._state: PythonState | None = None

    def _total(self, name: str) -> Tensor:
        if name not in self._totals:
            self._totals[name] = torch.zeros(self.context.runs, dtype=torch.float64, device=self.context.device)
        return self._totals[name]

    def _recorded(self, batch: Any) -> dict[str, Tensor] | None:
        fields = [field.contiguous() for field in batch if field is not None]
        shapes = [(field.shape, field.dtype) for field in fields]
        recording = self._recordings.get(self._key(shapes)) or self._record(batch, shapes)
        return recording.run(fields, self.context) if recording else None

    def _key(self, shapes: list[Any]) -> tuple[Any, ...]:
        updates = self.context.updates
        return (*shapes, *[updates % period == 0 for period in self._periods])

    def _sound(self) -> bool:
        if self._state and not self._state.unchanged():
            self.obstacle = "an attribute or a global variable that it can read changes between updates"
            self._forget()
        return self.obstacle is None

    def _record(self, batch: Any, shapes: list[Any]) -> "_Recording | None":
        try:
            self._state = PythonState(self.learner)
            recording = _Recording(self.learner, self.context, batch, self._total)
        except Exception as error:  # If it is a fault of the learner's, it recurs when the update runs as written.
            self.obstacle = _reason(error)
            self._forget()
            return None
        self._periods += sorted(recording.periods - set(self._periods))
        self._recordings[self._key(shapes)] = recording
        return recording


class _Recording:
    """Made on a stand-in for the learner that packs one run, so that no instruction can reach across runs."""

    def __init__(self, learner: Any, context: Context, batch: Any, total: Callable[[str], Tensor]) -> None:
        frame, arrays = dismantle((learner, context), context.runs)
        blanks = [_blank(array) for array in arrays]
        stand_in, blank_context = assemble(frame, blanks)
        for changing in ("steps", "updates", "host", "rng", "settings"):
            delattr(blank_context, changing)
        blank_batch = type(batch)(*(None if field is None else _blank(field) for field in batch))
        outside = [*filter(torch.is_tensor, (*batch, *arrays))]
        if not all(tensor.is_contiguous() for tensor in filter(torch.is_tensor, arrays)):
            raise NotImplementedError("it keeps a tensor that is not contiguous")

        # State that is out of sight, such as that of an extension module, shows as a difference between two recordings.
        known = [*filter(torch.is_tensor, (*blank_batch, *blanks))]
        with without_effects(stand_in):
            takes = [_trace(stand_in, blank_context, blank_batch, known, context.updates) for _ in range(2)]
        (self._program, backend, results), (again, _, _) = takes
        if not self._program.same_as(again):
            raise NotImplementedError("it does not do the same twice")

        context.unread &= blank_context.unread
        self.periods, self._draws = backend.periods, backend.draws
        self._results = {name: like.new_zeros(context.runs, *like.shape[1:]) for name, (_, like) in results.items()}
        for place, tensor in enumerate(outside):
            self._program.bind(place, tensor)
        for name, (place, _) in results.items():
            self._program.bind(place, self._results[name])
            self._program.bind(place + 1, total(name))

    def run(self, fields: Sequence[Tensor], context: Context) -> dict[str, Tensor]:
        """The results are overwritten by the next call."""
        self._program.rebind(fields)
        for place, method, shape in self._draws:
            self._program.bind(place, context.backend.random(context, method, shape))
        self._program.run(context.progress, context.diverged)
        return self._results


def _trace(
    learner: Any, context: Context, batch: Any, known: Sequence[Tensor], updates: int
) -> tuple[Program, TraceBackend, dict[str, tuple[int, Tensor]]]:
    """One update's program. With it, for each metric, its outside buffer (that of its total is next) and its form."""
    tracer, results = Tracer(), {}
    for tensor in known:
        tracer.declare(tensor)
    backend = context.backend = TraceBackend(tracer, updates)
    with tracer:
        metrics = learner.update(batch)
    for name, value in metrics.items():
        if not torch.is_tensor(value) or value.shape[:1] != (1,):
            raise NotImplementedError(f"its metric {name} has no run axis")
        result = torch.empty(value.shape, dtype=torch.int64 if value.dtype == torch.int64 else torch.float32)
        results[name] = len(tracer.outside), result
        tracer.declare(result)
        tracer.declare(total := torch.empty(1, dtype=torch.float64))
        with tracer:
            result.copy_(value.detach())
        tracer.tally(total, result)
    return Program(tracer.instructions, len(tracer.outside), backend.tables), backend, results


def _means(name: str, values: Any, context: Context) -> Tensor:
    values = torch.as_tensor(values, device=context.device).detach()
    if values.shape[:1] != (context.runs,) and context.runs > 1:
        raise HarnessError(
            f"The learner's metric {name} has the shape {list(values.shape)}, which mixes its {context.runs} runs. "
            "Return a tensor [R, ...], such as the loss of each sample: it is averaged for each run."
        )
    return values.reshape(context.runs, -1).mean(1, dtype=torch.float64)


def _reason(error: Exception) -> str:
    """With the line of the user's that it came from."""
    if isinstance(error, AttributeError) and isinstance(error.obj, Context):
        reason = f"it reads context.{error.name}"
    elif "_local_scalar_dense" in str(error):
        reason = "it reads a tensor's value in Python"
    elif not isinstance(error, NotImplementedError):
        reason = f"{type(error).__name__}: {error}"
    else:
        reason = str(error) if str(error).startswith("it") else f"{error} cannot be recorded"
    frames = traceback.walk_tb(error.__traceback__)
    own = [(f, line) for f, line in frames if runs_users_code(f)]
    return reason + (f" ({Path(own[-1][0].f_code.co_filename).name}, line {own[-1][1]})" if own else "")


def _blank(array: Any) -> Any:
    if not isinstance(array, Tensor):
        return array[:1].copy()
    return torch.zeros(1, *array.shape[1:], dtype=array.dtype, requires_grad=array.requires_grad)
