from functools import cache
from pathlib import Path

import numpy as np
import pytest
import yaml

from harness.config.env import EnvConfig
from harness.config.mode import ModeConfig
from harness.world import World, open_stream

CONF = Path(__file__).parents[2] / "conf"
PRESETS = {path.stem for path in (CONF / "env").glob("*.yaml")}


@cache
def _preset(name):
    values = yaml.safe_load((CONF / "env" / f"{name}.yaml").read_text())
    return {key: value for key, value in values.items() if key != "defaults"}


class Kit:
    """Short ways to build worlds and to play in them."""

    proxy = ModeConfig(name="proxy")

    def solve(self, **settings):
        return ModeConfig(name="solve", eval_episodes=1, test_episodes=1, **settings)

    def env(self, name, **settings):
        """A preset, or else a Gymnasium id."""
        base = _preset(name) if name in PRESETS else {**_preset("gym"), "id": name}
        return EnvConfig.parse({**base, **settings}, "env.")

    def world(self, name, mode=None, seed=0, **settings):
        return World(self.env(name, **settings), mode or self.proxy, seed)

    def actions(self, world, steps, seed=0):
        """[T, 1, E, ...]. Continuous ones stray beyond their bounds."""
        rng, shape = np.random.default_rng(seed), (steps, 1, world.mode.num_envs)
        if world.spec.discrete:
            return rng.integers(world.spec.num_actions, size=shape)
        return rng.normal(size=(*shape, world.spec.action_size)).astype(np.float32)

    def play(self, worlds, actions):
        """One stream's obs, next_obs, reward, terminated and ended, each [T, R, E, ...]."""
        with open_stream(worlds) as stream:
            rows = [(stream.obs, *stream.step(action)) for action in actions]
        return [np.array(column) for column in zip(*rows, strict=True)]

    def books(self, world):
        return vars(world.episodes()), world.rewards(), world.reward, world.steps, world.breaks


@pytest.fixture(scope="session")
def kit():
    return Kit()
