"""A saved policy of format 1, which was a bare function of what agents saw, as one of today's."""

import pickle
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from harness.agents.agent import in_task_units
from harness.agents.frozen import Frozen
from harness.agents.single import _Policies
from harness.config.env import EnvConfig
from harness.policy import SavedPolicy
from harness.simulation import TurnTaker
from harness.spec import Array
from harness.store.files import read_json
from harness.world.checks import specimen
from harness.world.spaces import image_axes


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        gone = (module, name) == ("harness.agents.critics", "ActionRange")
        return _ActionRange if gone else super().find_class(module, name)


class _ActionRange(SimpleNamespace):
    """With which SAC and TD3 scaled their own actions."""


def upgrade(policy: Any, run: Path) -> SavedPolicy:
    learner = getattr(policy, "learner", None)
    if isinstance(getattr(learner, "range", None), _ActionRange):
        policy = in_task_units(policy, learner.context.spec.with_unit_actions())  # type: ignore[union-attr]
    elif isinstance(policy, _Policies):
        (greedy,) = vars(policy)["greedy"]
        policy = _Policies(np.array([Frozen(greedy, getattr(greedy, "__self__", None))]), policy.rngs, policy.spec)
    return _Upgraded(policy, read_json(run / "plan.json")["config"]["env"])


class _Upgraded(SavedPolicy):
    """Its batched call answers as it always did. Only `act` needs the task's spaces, and so the task's code."""

    def __init__(self, policy: Any, env: dict[str, Any]) -> None:
        self._policy, self._env, self._columns = policy, env, 1
        self.packed = policy if env.get("game") or isinstance(policy, TurnTaker) else self._as_trained
        self.stacked = (env.get("frame_stack") or 1) > 1

    def __call__(self, obs: Array) -> Array:
        self._columns = max(self._columns, obs.shape[1])
        return self._policy(obs)

    def reset(self) -> None:
        if isinstance(self._policy, _Policies):
            self._policy.reset(np.ones((1, self._columns), bool))

    @cached_property
    def spaces(self) -> Any:  # type: ignore[override]
        return specimen(EnvConfig.parse(self._env, "env.")).spaces()

    def _as_trained(self, obs: Array) -> Array:
        """An image's channels were taken to come first only if there were at most four."""
        if obs.ndim == 5:
            shape = self.spaces[0].shape
            axes = np.argsort(image_axes(shape))[[1, 2, 0] if shape[0] <= 4 < shape[2] else [0, 1, 2]]
            obs = np.ascontiguousarray(obs.transpose(0, 1, *axes + 2))
        return self._policy(obs)
