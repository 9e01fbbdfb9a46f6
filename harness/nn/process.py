"""Process-wide settings that training's speed and repeatability rest on."""

import ctypes
import functools
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def training() -> Iterator[None]:
    _prepare_process()
    torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are many times slower.
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@functools.cache
def _prepare_process() -> None:
    torch.set_num_threads(1)  # Cores go to other packs, and sums do not depend on how many there are.
    if platform.libc_ver()[0] == "glibc":
        # Keep freed temporaries in the heap. Handed back to the system, they would page-fault at every update.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
