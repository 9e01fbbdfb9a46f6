"""Compiling the few loops that Python is too slow for, with Numba, which needs no compiler on the machine.

Compiled code is cached in a folder for each kind of processor, so that nodes can share a home directory.
Call each kernel with one set of argument types: Numba numbers a function's variants as it meets them,
and two processes that met them in a different order would overwrite each other's.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding

Function = TypeVar("Function", bound=Callable[..., Any])

_FAST_MATH = {"reassoc", "contract", "nsz"}
_processor = f"{numba.__version__} {binding.get_host_cpu_name()} {binding.get_host_cpu_features().flatten()}"
_root = numba.config.CACHE_DIR or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rl-harness"
numba.config.CACHE_DIR = str(Path(_root) / hashlib.sha256(_processor.encode()).hexdigest()[:12])


def kernel(function: Function) -> Function:
    """Compile with exact IEEE arithmetic."""
    return numba.njit(cache=True, error_model="numpy")(function)


def vector_kernel(function: Function) -> Function:
    """Compile with sums reordered and products fused, so that loops vectorise. NaN and infinity still propagate."""
    return numba.njit(cache=True, error_model="numpy", fastmath=_FAST_MATH)(function)


def inner(function: Function) -> Function:
    """As `vector_kernel`, for a function that only kernels call. It is cached as part of them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "fastmath": _FAST_MATH}
    return numba.njit(error_model="numpy", **options)(function)
