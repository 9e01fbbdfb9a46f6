"""The worker's end of an isolated environment, and the stepping of many at once."""

import os
import pickle
import select
import signal
import weakref
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from harness.config.env import EnvConfig
from harness.errors import EnvError, HarnessError
from harness.spec import Array
from harness.world import sources
from harness.world.batch import LoopBatch
from harness.world.clock import elsewhere
from harness.world.isolation import wire
from harness.world.isolation.forkserver import CLOSE_SECONDS, client
from harness.world.simulator import Simulator, Snapshot
from harness.world.sources import Sources

_shareable: dict[str, list[str]] = {}  # For each environment, the modules that the server has yet to import.


class IsolatedSimulator(Simulator):
    """Stands for the simulator in a host process. Its latest answer lies in `record`."""

    record: Array

    def __init__(self, config: EnvConfig, seed: int, render: bool) -> None:
        self.config, self.seed, self.intact, self._server = config, seed, True, client()
        code = repr((config.id, config.wrappers))
        self._pid, self.requests, self.replies = self._server.fork(_shareable.get(code, []))
        self._hang_up = weakref.finalize(self, _close, self.requests, self.replies)
        self._final_sources = Sources()
        registered = None if ":" in config.id else gymnasium.registry.get(config.id)
        registration = cloudpickle.dumps(registered) if registered else None
        order = wire.Order(config, seed, render, registration, code not in _shareable, sources.digests)
        try:
            built, standing = self._exchange(wire.framed(order))
        except BaseException:
            self._end()
            raise
        _shareable[code] = built["shareable"]
        sources.digests.update(built["digests"])
        vars(self).update(built["traits"])
        self._card, self._spaces = built["card"], built["spaces"]
        self.move_record(np.zeros(1, wire.record_type(self.spec)))
        self._stand(*standing)
        self._action = np.zeros(1, wire.action_type(self.spec))
        elsewhere.running.add(self)

    @staticmethod
    def batch(simulators: list[Any], shape: tuple[int, int]) -> "IsolatedBatch":
        return IsolatedBatch(simulators, shape)

    def move_record(self, record: Array) -> None:
        """Keep it in `record`, a row of a table, from now on."""
        if hasattr(self, "record"):
            record[:] = self.record
        self.record, self.buffer = record, record.view(np.uint8).data
        self._obs = record["obs"][0]

    @property
    def length(self) -> int:  # type: ignore[override]
        return wire.HEAD.unpack_from(self.buffer)[1]

    @property
    def episode_return(self) -> float:  # type: ignore[override]
        return wire.HEAD.unpack_from(self.buffer)[3]

    @property
    def cpu_seconds(self) -> float:
        return wire.HEAD.unpack_from(self.buffer)[4]

    def reset(self, seed: int | None = None) -> Array:
        return self._quick(self._request(wire.RESET))[0] if seed is None else self._call("reset", seed)

    def step(self, action: Any) -> tuple[Array, float, int]:
        self._action[0] = action
        return self._quick(self._request(wire.STEP))

    def play(self, actions: Array) -> Array:
        return self._call("play", actions)

    def next_life(self) -> Array:
        return self._call("next_life")

    def start_from(self, state: Array) -> Array:
        return self._call("start_from", state)

    def reseed(self, seed: int) -> None:
        self._call("reseed", seed)

    def restore(self, snapshot: Snapshot) -> None:
        self.intact = self._call("restore", snapshot)

    def save(self) -> Any:
        return self._call("save")

    def load(self, state: Any) -> None:
        self._call("load", state)

    def witness(self) -> Array:
        return self._call("witness")

    def limit_episodes(self, steps: int) -> None:
        self._call("limit_episodes", steps)

    def render(self) -> Array:
        return self._call("render")

    def spaces(self) -> Any:
        return pickle.loads(self._spaces)

    def card(self) -> dict[str, Any]:
        return dict(self._card)

    def sources(self) -> Sources:
        if not self._hang_up.alive:
            return self._final_sources
        found, digests = self._call("sources")
        sources.digests.update(digests)
        return found

    def close(self) -> None:
        if not self._hang_up.alive:
            return
        try:
            self._final_sources = self.sources()
            self._send(self._request(wire.CALL) + wire.framed(("close", ())))
            (poll := select.poll()).register(self.replies)
            if poll.poll(1000 * CLOSE_SECONDS):
                self._final_sources = self._exchange(b"")[0][0]
            else:
                print(f"{self.config.title} did not close within {CLOSE_SECONDS:g} s, and was killed.", flush=True)
                self._end(0)
        finally:
            self._end()

    def complete(self, count: int) -> None:
        """Read the rest of a record of which `count` bytes have come, and raise the error that it may announce."""
        try:
            wire.read_into(self.replies, self.buffer[count:])
            if wire.HEAD.unpack_from(self.buffer)[0] == wire.RAISED:
                raise wire.read_framed(self.replies)
        except EOFError:
            raise self._death() from None

    def _request(self, kind: bytes) -> bytes:
        return self._action.tobytes() + kind

    def _quick(self, request: bytes) -> tuple[Array, float, int]:
        self._send(request)
        self.complete(0)
        bits, _, reward, _, _ = wire.HEAD.unpack_from(self.buffer)
        return self._obs.copy(), reward, bits

    def _call(self, name: str, *arguments: Any) -> Any:
        result, standing = self._exchange(self._request(wire.CALL) + wire.framed((name, arguments)))
        self._stand(*standing)
        return result

    def _stand(self, length: int, episode_return: float, cpu_seconds: float) -> None:
        wire.HEAD.pack_into(self.buffer, 0, 0, length, 0.0, episode_return, cpu_seconds)

    def _exchange(self, request: bytes) -> tuple[Any, Any]:
        if request:
            self._send(request)
        try:
            result, standing = wire.read_framed(self.replies)
        except EOFError:
            raise self._death() from None
        if standing is None:
            raise result
        return result, standing

    def _send(self, request: bytes) -> None:
        if not self._hang_up.alive:
            raise EnvError(f"{self.config.title} was used after its process had ended.")
        try:
            wire.write_all(self.requests, request)
        except BrokenPipeError:
            raise self._death() from None

    def _end(self, seconds: float = CLOSE_SECONDS) -> int:
        if not self._hang_up.alive:
            return 0
        self._hang_up()
        elsewhere.retire(self)
        return self._server.wait(self._pid, seconds)

    def _death(self) -> EnvError:
        code = self._end()
        how = f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
        return EnvError(f"The process of {self.config.title} {how}, for seed {self.seed}.")


class IsolatedBatch(LoopBatch):
    """Asks every host before it waits for any, and has their answers land in one table."""

    def __init__(self, simulators: list[Any], shape: tuple[int, int]) -> None:
        super().__init__(simulators, shape)
        table = np.zeros(len(simulators), simulators[0].record.dtype)
        for index, simulator in enumerate(simulators):
            simulator.move_record(table[index : index + 1])
        self._simulators, self._size = simulators, table.itemsize
        self._pipes = [(each.requests, (each.replies, [each.buffer])) for each in simulators]
        self._bits, self._rewards, self._obs = table["bits"], table["reward"], table["obs"]
        self._requests = wire.step_requests(self._spec)

    def _step_each(self, actions: Any, raw: Array) -> tuple[Array, dict[int, int]]:
        pipes, active, size, requests = self._pipes, self.active.nonzero()[0].tolist(), self._size, self._requests
        write, read = os.write if requests else wire.write_all, os.readv  # A short request is written whole.
        for index in active:
            try:
                write(pipes[index][0], requests[actions[index]] if requests else actions[index].tobytes() + wire.STEP)
            except BrokenPipeError:  # Reading finds out why.
                continue
        counts = [read(*pipes[index][1]) for index in active]
        if sum(counts) < size * len(active) or self._bits.max() == wire.RAISED:
            self._complete(active, counts)
        obs, raw[:], bits = self._obs.copy(), self._rewards, self._bits * self.active
        if len(active) < len(pipes):
            obs[~self.active], raw[~self.active] = 0, 0
        (reporting,) = bits.nonzero()
        return obs, dict(zip(reporting.tolist(), bits[reporting].tolist(), strict=True))

    def _complete(self, active: list[int], counts: list[int]) -> None:
        errors = []
        for index, count in zip(active, counts, strict=True):
            try:
                self._simulators[index].complete(count)
            except HarnessError as error:  # The others' answers must still be read, so that they can be closed.
                errors.append(error)
        if errors:
            raise errors[0]


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
