"""Holding each recorded update to the same update as it is written, from the same state and on the same batch."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import cloudpickle
import torch
from torch import Tensor

from harness.errors import ContractError
from harness.nn.parts import dismantle
from harness.nn.trace.compiled import CompiledUpdate

# The two add up in different orders. Adam then magnifies the last bits of a gradient that is nearly zero.
METRIC_TOLERANCE, STEP_TOLERANCE = 1e-3, 0.1


@contextmanager
def audited_updates() -> Iterator[None]:
    """Within it, an update that differs from the written one raises `ContractError`."""
    run = CompiledUpdate.__call__
    with patch.object(CompiledUpdate, "__call__", lambda update, batch: _audit(update, batch, run)):
        yield


def _audit(update: CompiledUpdate, batch: Any, run: Callable[..., dict[str, Tensor]]) -> dict[str, Tensor]:
    context = update.context
    if update.obstacle or not context.fast or context.diverged.any():
        return run(update, batch)
    twin, _ = pickle.loads(cloudpickle.dumps((update.learner, context)))
    same_batch = type(batch)(*(None if field is None else field.clone() for field in batch))
    before = _state(twin, context.runs)
    try:
        recorded = run(update, batch)
    except IndexError:
        twin.update(same_batch)  # Torch says on which line.
        raise
    if update.obstacle or context.diverged.any():
        return recorded

    subject = f"At update {context.updates:,}, the recording and the written update"
    for name, written in twin.update(same_batch).items():
        written = written.detach().double()
        scale = float(written.nan_to_num(0, 0, 0).abs().max()) if written.numel() else 0.0
        if not torch.allclose(recorded[name].double(), written, 0, METRIC_TOLERANCE * (scale + 0.1), equal_nan=True):
            gap = float((recorded[name] - written).abs().max())
            raise ContractError(f"{subject} differ by {gap:.3g} in the metric {name}, whose size is {scale:.3g}.")
    for start, one, other in zip(before, _state(update.learner, context.runs), _state(twin, context.runs), strict=True):
        gap, step, size = (float(each.norm()) for each in (one - other, other - start, start))
        if gap > STEP_TOLERANCE * step + 1e-6 * (size + 1):
            raise ContractError(
                f"{subject} differ by {gap:.3g} in a tensor {list(start.shape)}, which moved by {step:.3g}."
            )
    return recorded


def _state(learner: Any, runs: int) -> list[Tensor]:
    tensors = filter(torch.is_tensor, dismantle(learner, runs).arrays)
    return [tensor.detach().double().nan_to_num(0, 0, 0) for tensor in tensors]
