"""Compiling the few loops that Python is too slow for, with Numba, which needs no compiler on the machine.

Compiled code is cached in a folder for each kind of processor, so that nodes can share a home directory.
Call each kernel with one set of argument types: Numba numbers a function's variants as it meets them,
and two processes that met them in a different order would overwrite each other's.
"""

import hashlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_config: Any = numba.config
CPU_FEATURES: str = _config.CPU_FEATURES or binding.get_host_cpu_features().flatten()


def _cache_folder() -> Path:
    digest = hashlib.sha256(f"{numba.__version__} {binding.get_host_cpu_name()} {CPU_FEATURES}".encode())
    # Numba notices an edit to a kernel's own file, but not to the files that it calls into, as those of `nn` do.
    for source in sorted((Path(__file__).parent / "nn").glob("*.py")):
        digest.update(source.read_bytes())
    root = _config.CACHE_DIR or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rl-harness"
    return Path(root) / digest.hexdigest()[:12]


_config.CACHE_DIR = str(_cache_folder())


class _CompileClock(event.Listener):
    """CPU seconds spent compiling kernels or loading them, for which Numba holds a lock, at times more than once."""

    seconds = 0.0
    _depth = 0

    def on_start(self, _event: Any) -> None:
        if not self._depth:
            self._start = time.process_time()
        self._depth += 1

    def on_end(self, _event: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.process_time() - self._start


compiling = _CompileClock()
event.register("numba:compiler_lock", compiling)


def kernel(function: Function) -> Function:
    """Compile with exact IEEE arithmetic."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def inner(function: Function) -> Function:
    """For a function that only kernels call, and that is cached as part of them.

    Its sums are reordered and its products fused, so that loops vectorise. NaN and infinity still propagate.
    """
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "fastmath": {"reassoc", "contract", "nsz"}}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
