"""From an `EnvConfig` to the simulator that suits it."""

import dataclasses
import importlib

import gymnasium
from gymnasium.envs.registration import EnvSpec

from harness.config.env import EnvConfig
from harness.errors import ConfigError
from harness.world.generic import PickledSimulator, ReplayedSimulator
from harness.world.simulator import Simulator


def build(config: EnvConfig, render: bool = False) -> Simulator:
    """A new copy that has not been reset."""
    registered = _find(config.id)
    bare = dataclasses.replace(registered, max_episode_steps=None, order_enforce=False, disable_env_checker=True)
    env = gymnasium.make(bare, **{**config.kwargs, **({"render_mode": "rgb_array"} if render else {})})
    limit = registered.max_episode_steps if config.time_limit == "registered" else config.time_limit
    return (PickledSimulator if config.picklable else ReplayedSimulator)(config, env, limit)


def _find(full_id: str) -> EnvSpec:
    module, _, name = full_id.rpartition(":")
    if module:
        importlib.import_module(module)
    if name not in gymnasium.registry:
        raise ConfigError("no such environment is registered.")
    return gymnasium.spec(name)
