"""What passes through the two pipes of an isolated environment.

A request is an action and then one byte for its kind, so that one read takes it whole. A step or a plain reset is
answered by a record of fixed size, so that a pack's answers can be read straight into one table. Calls, their answers
and errors are pickles, behind their length.
"""

import os
import pickle
import struct
from typing import Any, NamedTuple

import numpy as np

from harness.config.env import EnvConfig
from harness.spec import Spec

STEP, RESET, CALL = b"s", b"r", b"c"
RAISED = 1 << 8  # In place of a step's bits. The error follows.
HEAD = struct.Struct("qqddd")  # The fields of a record before its observation.
LENGTH = struct.Struct("q")


class Order(NamedTuple):
    """What to build."""

    config: EnvConfig
    seed: int
    render: bool
    registration: bytes | None  # Gymnasium's spec, if the id names no module that makes it.
    first: bool  # No instance of its code has been made by this server.
    digests: dict[tuple[Any, ...], str]


def record_type(spec: Spec) -> np.dtype:
    numbers = [("bits", "q"), ("length", "q"), ("reward", "d"), ("episode_return", "d"), ("cpu_seconds", "d")]
    return np.dtype([*numbers, ("obs", spec.obs_dtype, spec.obs_shape)])


def action_type(spec: Spec) -> np.dtype:
    return np.dtype(np.int64) if spec.discrete else np.dtype((np.float32, (spec.action_size,)))


def step_requests(spec: Spec) -> list[bytes]:
    """For each discrete action."""
    return [action.tobytes() + STEP for action in np.arange(spec.num_actions, dtype=np.int64)]


def framed(value: Any) -> bytes:
    data = pickle.dumps(value, protocol=5)
    return LENGTH.pack(len(data)) + data


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def read_into(descriptor: int, buffer: memoryview) -> None:
    while buffer:
        if not (count := os.readv(descriptor, [buffer])):
            raise EOFError
        buffer = buffer[count:]


def read_exactly(descriptor: int, count: int) -> bytearray:
    read_into(descriptor, memoryview(data := bytearray(count)))
    return data


def read_framed(descriptor: int) -> Any:
    return pickle.loads(read_exactly(descriptor, *LENGTH.unpack(read_exactly(descriptor, LENGTH.size))))
