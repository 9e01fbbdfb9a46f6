"""From an `EnvConfig` to the simulator that suits it."""

import dataclasses
import difflib
import importlib
from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium
from gymnasium.envs.registration import EnvSpec

from harness.config.env import SUITES, EnvConfig
from harness.errors import ConfigError
from harness.world.classic import TASKS, ArraySimulator, ClassicSimulator, SpreadSimulator
from harness.world.generic import PickledSimulator, ReplayedSimulator
from harness.world.ou import OUSpread
from harness.world.simulator import Simulator


def build(config: EnvConfig, render: bool = False) -> Simulator:
    """A new copy that has not been reset."""
    if config.id in SUITES:
        return _build_game(config, config.time_limit if isinstance(config.time_limit, int) else None)
    registered = _find(config.id)
    if str(registered.entry_point).startswith("gymnasium.envs.mujoco."):
        with _extra("mujoco"):
            importlib.import_module("harness.world.mujoco")
    bare = dataclasses.replace(registered, max_episode_steps=None, order_enforce=False, disable_env_checker=True)
    env = gymnasium.make(bare, **config.with_kwargs({"render_mode": "rgb_array"} if render else None).kwargs)
    limit = registered.max_episode_steps if isinstance(config.time_limit, str) else config.time_limit
    return _kind(config, env, modified=bool(config.kwargs or registered.kwargs))(config, env, limit)


def _kind(config: EnvConfig, env: gymnasium.Env, modified: bool) -> type[Simulator]:
    """Goes by the exact class, since a wrapper or a subclass may have dynamics and state of its own."""
    home = type(env).__module__
    if type(env) is OUSpread:
        return SpreadSimulator
    if home.startswith("gymnasium.envs.classic_control."):
        return ArraySimulator if type(env).__name__ in TASKS and not modified else ClassicSimulator
    if home.startswith("gymnasium.envs.mujoco."):
        from harness.world.mujoco import MujocoSimulator

        return MujocoSimulator
    return PickledSimulator if config.picklable or home.startswith("gymnasium.envs.toy_text.") else ReplayedSimulator


def _build_game(config: EnvConfig, time_limit: int | None) -> Simulator:
    if config.id == "ALE":
        with _extra("atari"):
            from harness.world.atari import AtariSimulator
        return AtariSimulator.of(config, time_limit)
    with _extra("minatar"):
        from harness.world.minatar import MinAtarSimulator
    return MinAtarSimulator.of(config, time_limit)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ConfigError(f"it needs the {name} extra ({error}). Run: pip install 'rl-harness[{name}]'") from error


def _find(full_id: str) -> EnvSpec:
    module, _, name = full_id.rpartition(":")
    try:
        if module:
            importlib.import_module(module)
    except ImportError as error:
        raise ConfigError(
            f"{module} cannot be imported ({error}). Put the module in the working folder, or install it."
        ) from error
    if name not in gymnasium.registry:
        known = {key.lower(): key for key in gymnasium.registry}
        near = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.7)
        raise ConfigError(
            f"nothing is registered as {name}. "
            + (f"Did you mean {known[near[0]]}?" if near else "Write module:Name-v0 to import the module that does so.")
        )
    return gymnasium.registry[name]
