"""Compiling the few loops that Python is too slow for, with Numba, which needs no compiler on the machine.

Compiled code is cached in a folder for each kind of processor, so that nodes can share a home directory, and for each
version of a kernel's module and of all that it imports, whose functions and constants are compiled into it.
Call each kernel with one set of argument types: Numba numbers a function's variants as it meets them,
and two processes that met them in a different order would overwrite each other's.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_config: Any = numba.config
CPU_FEATURES: str = _config.CPU_FEATURES or binding.get_host_cpu_features().flatten()


_IMPORT = re.compile(r"^from (harness[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKOUT = Path(__file__).parents[1]
_CACHE = Path(_config.CACHE_DIR or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rl-harness")


@cache
def _cache_folder(source: Path) -> Path:
    """Numba itself notices an edit only to a kernel's own file."""
    digest = hashlib.sha256(f"{numba.__version__} {binding.get_host_cpu_name()} {CPU_FEATURES}".encode())
    files = [source]
    for file in files:
        text, imports = _read(file)
        digest.update(text.encode())
        files += [each for each in imports if each not in files]
    return _CACHE / digest.hexdigest()[:12]


@cache
def _read(file: Path) -> tuple[str, list[Path]]:
    """Its text, and the modules of ours that it imports at its top."""
    text, found = file.read_text(encoding="utf-8"), []
    for module, names in _IMPORT.findall(text):
        place = _CHECKOUT.joinpath(*module.split("."))
        if place.is_dir():  # Each name is a module, or else something in the package's own file.
            inner = (place / f"{name}.py" for name in re.findall(r"\w+", names))
            found += [each if each.is_file() else place / "__init__.py" for each in inner]
        else:
            found.append(place.with_suffix(".py"))
    return text, list(dict.fromkeys(found))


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
    usual, _config.CACHE_DIR = _config.CACHE_DIR, str(_cache_folder(Path(function.__code__.co_filename)))
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
    finally:
        _config.CACHE_DIR = usual


def inner(function: Function) -> Function:
    """For a function that only kernels call, and that is cached as part of them.

    Its sums are reordered and its products fused, so that loops vectorise. NaN and infinity still propagate.
    """
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "fastmath": {"reassoc", "contract", "nsz"}}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
