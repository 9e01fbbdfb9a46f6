"""Reinforcement-learning experiments that declare how they use the simulator, and pay for their tuning."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.analysis.study import load
    from harness.policy import load_policy

__all__ = ["load", "load_policy"]

# Imported on first use, so that `--help` waits for neither pandas nor torch.
_HOMES = {"load": "harness.analysis.study", "load_policy": "harness.policy"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
