"""An ordinary agent's policy under evaluation, where each episode has a copy of its own and is told that it begins."""

import copy
import inspect
import io
import pickle
import random
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import cloudpickle
import numpy as np
import torch

from harness.spec import Array

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random, torch.Generator)
_LONG = 1000  # A list with so many tuples is replay, and copies of it can share them.
_FEW = 16  # A dictionary with more entries is a table, and no memory of an episode.

Path = tuple[str, ...]


class Frozen:
    """A policy as it stood. Its copies share their random generators, or every episode would draw the same numbers."""

    def __init__(self, greedy: Callable[[Array], Any], agent: Any) -> None:
        self._uncopied: Any = None
        pickler = _Sharing(file := io.BytesIO(), agent)
        try:
            pickler.dump(greedy)
            pickler.dump(agent if pickler.reached_agent else None)
        except Exception:  # Proxy mode can evaluate what cannot be pickled, though its episodes then share it.
            self._uncopied = greedy, agent
        self._pickled, self._shared = file.getvalue(), pickler.shared

    def begin(self) -> Callable[[Array], Any]:
        """The function that plays the next episode."""
        if self._uncopied:
            greedy, agent = self._uncopied
        else:
            unpickler = _Shared(self._pickled, self._shared)
            greedy, agent = unpickler.load(), unpickler.load()
        holder = getattr(greedy, "__self__", greedy)
        if holder is not agent and not _call(holder, "reset"):
            _call(holder, "hand_over")
        _call(agent, "hand_over")
        return greedy


def with_memory_cleared(agent: Any, fresh: bytes | None, obs: Array, reward: float, ended: bool) -> Any:
    """For an agent that has no `hand_over`: one whose memory is as at the start of an episode, and otherwise the same.

    Its memory is whatever `greedy` writes to, in this agent or in the `fresh` one. A scratch copy is shown the end of
    an episode, since that is how such an agent learns of one, and only that memory is taken from it.
    """
    pickled = cloudpickle.dumps(agent)
    if not (memory := {path for each in (pickled, fresh) if each for path in _written(pickle.loads(each), obs)}):
        return agent
    cleared, scratch = pickle.loads(pickled), pickle.loads(pickled)
    if not ended:
        scratch.observe(obs, scratch.act(obs), reward, obs, False, True)
    _call(scratch, "reset")
    values = {path: holder[path[-1]] for path, holder in _leaves(scratch)}
    for path, holder in _leaves(cleared):
        if path in memory and path in values:
            holder[path[-1]] = values[path]
    return cleared


def _written(agent: Any, obs: Array) -> set[Path]:
    def state() -> dict[Path, bytes]:
        return {path: cloudpickle.dumps(holder[path[-1]]) for path, holder in _leaves(agent)}

    before = state()
    with suppress(Exception):  # One that has learned nothing may be unable to act. It shows no memory then.
        agent.greedy(obs)
    return {path for path, value in state().items() if before.get(path) != value}


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each attribute, some way down, with the dictionary that holds it."""
    holder = value if isinstance(value, dict) else vars(value) if hasattr(value, "__dict__") else {}
    for key, item in list(holder.items()):
        table = isinstance(item, dict) and (len(item) > _FEW or not all(isinstance(each, str) for each in item))
        if table or isinstance(item, _GENERATORS) or inspect.isroutine(item) or inspect.ismodule(item):
            continue
        if isinstance(item, dict) or (hasattr(item, "__dict__") and not isinstance(item, torch.Tensor | type)):
            yield from _leaves(item, (*path, key)) if len(path) < 5 else ()
        else:
            yield (*path, key), holder


def _call(holder: Any, name: str) -> bool:
    """Call the method, if there is one that takes no arguments."""
    method = getattr(holder, name, None)
    try:
        inspect.signature(method).bind()  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    method()  # type: ignore[misc]
    return True


class _Sharing(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, agent: Any) -> None:
        self.shared: list[Any] = []
        self.reached_agent = False
        self._agent = agent
        self._numbers: dict[int, tuple[int, Any]] = {}
        super().__init__(file)

    def persistent_id(self, value: Any) -> int | None:
        self.reached_agent |= value is self._agent
        replay = type(value) in (list, deque) and len(value) > _LONG and isinstance(value[0], tuple)
        if not (replay or isinstance(value, _GENERATORS)):
            return None
        if id(value) not in self._numbers:
            self._numbers[id(value)] = len(self.shared), value
            self.shared.append(copy.copy(value) if replay else copy.deepcopy(value))
        return self._numbers[id(value)][0]


class _Shared(pickle.Unpickler):
    def __init__(self, pickled: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._shared = [each if isinstance(each, _GENERATORS) else copy.copy(each) for each in shared]

    def persistent_load(self, number: int) -> Any:
        return self._shared[number]
