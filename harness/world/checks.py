"""What planning finds out about an environment before any step is taken."""

from contextlib import chdir
from pathlib import Path

from harness.config.env import EnvConfig
from harness.config.mode import ModeConfig, Resets
from harness.errors import ConfigError, EnvError, ModeError
from harness.spec import Spec
from harness.world.catalog import build
from harness.world.simulator import Simulator

_specimens: dict[str, Simulator] = {}


def check_env(env: EnvConfig, mode: ModeConfig, snapshots: bool = False) -> Spec:
    """The environment's spec, or a `ConfigError`. Pass `snapshots` for an algorithm that needs them."""
    simulator = specimen(env)
    if snapshots and mode.name == "proxy":
        raise ModeError(
            "Snapshot and restore are not allowed with mode=proxy: deployment cannot be rewound. Declare mode=solve."
        )
    if snapshots:
        require_snapshots(simulator)
    if mode.resets:
        _check_resets(mode.resets, simulator)
    if mode.eval_kwargs:
        _check_eval_kwargs(mode, simulator)
    return simulator.spec


def require_snapshots(simulator: Simulator) -> Simulator:
    if simulator.snapshots:
        return simulator
    env = simulator.config
    remedy = "choose another game" if env.game else "set env.picklable=true if pickling captures its whole state"
    raise ConfigError(f"{env.title} has no exact snapshots. Choose an algorithm that needs none, or {remedy}.")


def specimen(env: EnvConfig) -> Simulator:
    """A closed copy, to be asked about and never stepped. One is made for each distinct config."""
    if (key := repr(env)) not in _specimens:
        _specimens[key] = _try_to_build(env)
    return _specimens[key]


def _try_to_build(env: EnvConfig) -> Simulator:
    what = f"env.game={env.game}" if env.game else f"env.id={env.id}"
    try:
        with chdir(Path.cwd()):  # One that is not isolated may leave it.
            simulator = build(env)
    except ConfigError as error:
        raise ConfigError(f"{what} cannot be used: {error}") from None
    except EnvError as error:
        raise ConfigError(f"{what} cannot be made: {error}") from None
    except Exception as error:  # Its module is the user's code, and may raise anything.
        raise ConfigError(f"{what} cannot be made: {type(error).__name__}: {error}") from error
    try:
        if env.picklable:
            _require_picklable(simulator)
    finally:
        simulator.close()
    return simulator


def _require_picklable(simulator: Simulator) -> None:
    try:
        simulator.save()
    except Exception as error:
        name = simulator.config.id
        raise ConfigError(f"env.picklable=true does not hold for {name} ({error}). Set it to false.") from error


def _check_resets(resets: Resets, simulator: Simulator) -> None:
    title, size = simulator.config.title, simulator.state_size
    if size is None:
        raise ConfigError(
            f"mode.resets cannot be used with {title}, which has no settable state. Remove mode.resets, or give "
            "the environment a `state_size` and a method `start_from(state)` that returns the observation."
        )
    for key, bound in (("low", resets.low), ("high", resets.high)):
        if len(bound) != size:
            raise ConfigError(f"mode.resets.{key}={bound} does not fit {title}. Give it {size} numbers.")
    if any(low > high for low, high in zip(resets.low, resets.high, strict=True)):
        raise ConfigError(f"mode.resets.low={resets.low} exceeds mode.resets.high={resets.high}. Swap those entries.")


def _check_eval_kwargs(mode: ModeConfig, simulator: Simulator) -> None:
    try:
        other = specimen(simulator.config.with_kwargs(mode.eval_kwargs)).spec
    except ConfigError as error:
        raise ConfigError(f"With mode.eval_kwargs={mode.eval_kwargs}, {error}") from None
    keys = ("obs_shape", "images", "num_actions", "action_size")
    if any(getattr(other, key) != getattr(simulator.spec, key) for key in keys):
        raise ConfigError(
            f"mode.eval_kwargs={mode.eval_kwargs} changes the shape of the observations or actions, so the trained "
            "policy could not act. Remove those settings."
        )
