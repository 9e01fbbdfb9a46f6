"""Using the policy that a solve-mode run chose."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space

from harness.errors import EnvError, StudyError
from harness.simulation import Stateful
from harness.spec import Array
from harness.world.spaces import Translation, translate_actions, translate_observations


class SavedPolicy:
    """Takes the environment's own observations and gives its own actions. Call `reset` at each episode's start."""

    def __init__(self, packed: Any, spaces: tuple[Space, Space], stacked: bool) -> None:
        self.packed: Callable[[Array], Array] = packed  # Over [1, N, ...] of what agents see.
        self.spaces, self.stacked = spaces, stacked  # A stack of frames is seen as it comes.
        self._columns = 1

    def reset(self) -> None:
        """Forget whatever it remembers of the episode so far."""
        if isinstance(self.packed, Stateful):
            self.packed.reset(np.ones((1, self._columns), bool))

    def act(self, obs: Any) -> Any:
        return self._translations[1].convert(_plain(self.packed(self._convert(obs)[None, None])[0, 0]))

    def __call__(self, obs: Array) -> Array:
        """Actions [1, N, ...] for the observations [1, N, ...] of N episodes, which may also be as agents see them."""
        obs, (observations, actions) = np.asarray(obs), self._translations
        if obs.shape[2:] != observations.spec["obs_shape"] or obs.shape[2:] == self.spaces[0].shape:
            obs = np.array([[self._convert(each) for each in obs[0]]])
        self._columns = max(self._columns, obs.shape[1])
        seen = np.ascontiguousarray(obs, observations.spec.get("obs_dtype", "float32"))
        chosen = [actions.convert(_plain(action)) for action in self.packed(seen)[0]]
        return np.array([chosen]) if self.spaces[1].shape is not None else np.fromiter(chosen, object)[None]

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_translations"}

    @cached_property
    def _translations(self) -> tuple[Translation, Translation]:
        return translate_observations(self.spaces[0], self.stacked), translate_actions(self.spaces[1])

    def _convert(self, obs: Any) -> Array:
        try:
            return self._translations[0].convert(obs)
        except EnvError as error:
            raise ValueError(f"This policy takes one observation of the task that it was trained on. {error}") from None


def load_policy(run: Path | str) -> SavedPolicy:
    """The greedy policy saved in the folder `run`. The file is a pickle, so load only policies that you trust."""
    from harness.format1_policy import Unpickler, upgrade  # It builds on this module.

    path = Path(run) / "policy.pkl"
    if not path.is_file():
        raise StudyError(f"{run} has no saved policy. Give the folder of a finished run with mode=solve, under runs/.")
    with path.open("rb") as file:
        policy = Unpickler(file).load()
    return policy if isinstance(policy, SavedPolicy) else upgrade(policy, Path(run))


def _plain(action: Any) -> Any:
    return action if action.ndim else int(action)
