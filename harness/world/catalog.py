"""From an `EnvConfig` to the simulator that suits it."""

import copy
import dataclasses
import difflib
import importlib
import os
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from harness.config.env import SUITES, EnvConfig
from harness.errors import ConfigError, HarnessError
from harness.imports import locate
from harness.seeds import generator
from harness.world import generators
from harness.world.classic import TASKS, ArraySimulator, ClassicSimulator, SpreadSimulator
from harness.world.generic import PickledSimulator, ReplayedSimulator
from harness.world.mentions import noting_mentions
from harness.world.ou import OUSpread
from harness.world.simulator import Simulator, layers
from harness.world.sources import Footprint, Sources, names_in
from harness.world.spaces import parts

_read_by_imports: dict[tuple[str, str], Footprint] = {}  # By id and folder. A process imports a module only once.


def build(config: EnvConfig, seed: int = 0, render: bool = False) -> Simulator:
    """A new copy that has not been reset, for the run with this `seed`."""
    if is_isolated(config):
        from harness.world.isolation.remote import IsolatedSimulator  # Most launches need no processes.

        return IsolatedSimulator(config, seed, render)
    if is_known_safe(config) and not any(names_in(config.kwargs)):
        return build_here(config, seed, render, None)
    if (key := (config.id, os.getcwd())) not in _read_by_imports:  # noqa: PTH109
        with (footprint := Footprint()), noting_mentions(footprint.note_names):
            import_code(config)
        _read_by_imports[key] = footprint
    return build_here(config, seed, render, dataclasses.replace(copy.deepcopy(_read_by_imports[key]), born=time.time()))


def is_isolated(config: EnvConfig) -> bool:
    return not is_known_safe(config) if config.isolate is None else config.isolate


def is_known_safe(config: EnvConfig) -> bool:
    """Is all of its code ours or Gymnasium's? That keeps nothing in the process, so instances can share one."""
    if config.id in SUITES:
        return True
    module, _, name = config.id.rpartition(":")
    targets = [module or "gymnasium", *(target for target, _ in config.wrapper_calls)]
    if registered := gymnasium.registry.get(name):
        entry = registered.entry_point
        targets += [entry if isinstance(entry, str) else getattr(entry, "__module__", "")]
        targets += [wrapper.entry_point for wrapper in registered.additional_wrappers]
    return all(target.replace(":", ".").partition(".")[0] in ("gymnasium", "harness") for target in targets)


def import_code(config: EnvConfig) -> None:
    """Import the modules that the config names, and make no instance."""
    if config.id not in SUITES:
        entry = _find(config.id).entry_point
        if str(entry).startswith("gymnasium.envs.mujoco."):
            with _extra("mujoco"):
                importlib.import_module("harness.world.mujoco")
        if isinstance(entry, str):
            with _constructing(config):
                load_env_creator(entry)
        for target, _ in config.wrapper_calls:
            locate("env.wrappers", target)


def build_here(config: EnvConfig, seed: int, render: bool, footprint: Footprint | None) -> Simulator:
    with footprint or nullcontext(), noting_mentions(footprint.note_names) if footprint else nullcontext():
        generators.seed(seed, "import")
        import_code(config)
        generators.seed(seed, "constructor")  # The same for all of a run's copies, so that they are one problem.
        simulator = _build_game(config) if config.id in SUITES else _build_registered(config, render)
    simulator.seed, simulator.footprint = seed, footprint
    stack = layers(simulator.env)
    if generators.private:
        _seed_what_is_not(stack, seed)
    if footprint:
        footprint.note_names(names_in([config.kwargs, config.wrappers, *map(vars, stack)]))
    simulator.code = Sources(frozenset((*simulator.packages, "gymnasium")))
    if not simulator.packages and not isinstance(simulator, ArraySimulator):
        simulator.code |= Sources.of_code(map(type, stack), config.id.rpartition(":")[0])
    if not is_known_safe(config):  # A copy may be a whole process, so a run's episodes take turns on one.
        simulator.eval_width, simulator.reusable = 1, False
    return simulator


def _seed_what_is_not(stack: list[Any], seed: int) -> None:
    """Many environments sample from their own spaces, or never pass the seed on to `super().reset`."""
    rng = generator(seed, "unseeded")
    spaces = [
        part for layer in stack for space in (layer.observation_space, layer.action_space) for _, part in parts(space)
    ]
    for holder in (stack[0], *spaces):
        if getattr(holder, "_np_random", False) is None:
            holder._np_random = rng


def _build_registered(config: EnvConfig, render: bool) -> Simulator:
    registered = _find(config.id)
    bare = dataclasses.replace(registered, max_episode_steps=None, order_enforce=False, disable_env_checker=True)
    with _constructing(config):
        kwargs = config.with_kwargs({"render_mode": "rgb_array"} if render else None).kwargs
        env = gymnasium.make(bare, **copy.deepcopy(kwargs))
    try:
        for target, kwargs in config.wrapper_calls:
            with _constructing(config, f"the wrapper {target}", "its settings in env.wrappers", kwargs):
                env = locate("env.wrappers", target)(env, **copy.deepcopy(kwargs))
        limit = registered.max_episode_steps if isinstance(config.time_limit, str) else config.time_limit
        simulator = _kind(config, env, modified=bool(config.kwargs or registered.kwargs))(config, env, limit)
    except BaseException:
        env.close()
        raise
    return simulator


def _kind(config: EnvConfig, env: gymnasium.Env, modified: bool) -> type[Simulator]:
    """Goes by the exact class, since a wrapper or a subclass may have dynamics and state of its own."""
    home = type(env).__module__
    if type(env) is OUSpread:
        return SpreadSimulator
    if home.startswith("gymnasium.envs.classic_control."):
        compiled = type(env).__name__ in TASKS and not modified and not generators.private
        return ArraySimulator if compiled else ClassicSimulator
    if home.startswith("gymnasium.envs.mujoco."):
        from harness.world.mujoco import MujocoSimulator

        return MujocoSimulator
    return PickledSimulator if config.picklable or home.startswith("gymnasium.envs.toy_text.") else ReplayedSimulator


def _build_game(config: EnvConfig) -> Simulator:
    time_limit = config.time_limit if isinstance(config.time_limit, int) else None
    if config.id == "ALE":
        with _extra("atari"):
            from harness.world.atari import AtariSimulator
        with _constructing(config):
            return AtariSimulator.of(config, time_limit)
    with _extra("minatar"):
        from harness.world.minatar import MinAtarSimulator
    with _constructing(config):
        return MinAtarSimulator.of(config, time_limit)


@contextmanager
def _constructing(config: EnvConfig, what: str = "it", where: str = "env.kwargs", kwargs: Any = None) -> Iterator[None]:
    """A constructor is the user's code, and may raise anything. Settings are blamed only if they may be at fault."""
    try:
        yield
    except HarnessError:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, TypeError) else error
        problem = f"{type(cause).__name__}: {str(cause).partition(' was raised from the environment creator')[0]}"
        settings = config.kwargs if kwargs is None else kwargs
        if "gymnasium.Env" in problem:
            remedy = (
                "Have the class inherit from gymnasium.Env, with its reset() and step(), and spaces of Gymnasium's."
            )
        elif isinstance(cause, ImportError | gymnasium.error.DependencyNotInstalled):
            remedy = "Install what it needs."
        elif settings or "argument" in problem:
            remedy = f"Check {where}, which are {settings}, against its constructor."
        else:
            frame = traceback.extract_tb(cause.__traceback__)[-1]
            remedy = f"Mend it at {frame.filename}, line {frame.lineno}."
        raise ConfigError(f"{what} cannot be made ({problem}). {remedy}") from error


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
