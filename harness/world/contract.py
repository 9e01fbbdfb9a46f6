"""Gymnasium's contract, checked on what an environment really returns. Each breach has its own message."""

import reprlib
import traceback
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from harness.errors import ConfigError, EnvError

_OLD_API = (
    "which is the old Gym API. In Gymnasium, reset(*, seed=None, options=None) returns (obs, info), and step() returns "
    "(obs, reward, terminated, truncated, info). Change it to that, or add env.wrappers=[harness.wrappers:OldGymApi]"
)


def brief(value: Any) -> str:
    """One short line, however large the value."""
    if isinstance(value, gymnasium.spaces.Box) and len(str(value)) > 60:
        return f"a Box of {value.dtype} with shape {value.shape}"
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}" + (f" ({value.tolist()})" if value.size <= 4 else "")
    text = " ".join((str(value) if isinstance(value, gymnasium.Space) else reprlib.repr(value)).split())
    return text if len(text) <= 160 else f"{text[:157]}..."


def check_spaces(env: Any) -> None:
    for name in ("observation_space", "action_space"):
        if not isinstance(space := getattr(env, name, None), gymnasium.Space):
            raise ConfigError(
                f"its {name} is {brief(space)}, and must be one of gymnasium.spaces. Set it in __init__, as in "
                f"self.{name} = gymnasium.spaces.Discrete(2)."
            )


def reset(env: Any, seed: int | None) -> Any:
    """The first observation."""
    try:
        result = env.reset(seed=seed)
    except (TypeError, LookupError, ValueError) as error:
        if any(f"reset() got an unexpected keyword argument '{name}'" in str(error) for name in ("seed", "options")):
            raise EnvError(f"The environment's {error}, {_OLD_API}") from None
        _blame_what_a_wrapper_was_given(error)
        raise
    if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[1], Mapping | None):
        raise EnvError(f"The environment's reset() returned {brief(result)} with no info, {_OLD_API}")
    return result[0]


def _blame_what_a_wrapper_was_given(error: Exception) -> None:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        wrapper, obs = frame.f_locals.get("self"), frame.f_locals.get("obs")
        if isinstance(wrapper, gymnasium.ObservationWrapper) and obs is not None:
            space = wrapper.env.observation_space
            if isinstance(space, gymnasium.spaces.Dict) and not (isinstance(obs, Mapping) and obs.keys() >= {*space}):
                raise EnvError(
                    f"The environment gave {type(wrapper).__name__} the observation {brief(obs)}, which does not fit "
                    f"its observation_space, a Dict with the keys {', '.join(space)}. Have it return such a dict."
                ) from error


def read_step(result: Any) -> tuple[Any, float, bool, bool]:
    """The observation, reward, terminated and truncated, from a result in which they are not plain."""
    if not isinstance(result, tuple | list) or len(result) not in (4, 5):
        raise EnvError(
            f"The environment's step() returned {brief(result)}. "
            "Have it return (obs, reward, terminated, truncated, info)."
        )
    if len(result) == 4:
        raise EnvError(f"The environment's step() returned 4 values, {_OLD_API}")
    obs, reward, terminated, truncated, _ = result
    return obs, _reward(reward), _flag("terminated", terminated), _flag("truncated", truncated)


def _numbers(value: Any) -> list[Any]:
    """Empty unless it is a number, or an array or a tensor of them."""
    try:
        array = np.asarray(value.tolist() if hasattr(value, "tolist") else value)
    except ValueError:
        return []
    return array.ravel().tolist() if array.dtype.kind in "biuf" else []


def _reward(reward: Any) -> float:
    numbers = _numbers(reward)
    if len(numbers) == 1:
        return float(numbers[0])
    wrapper = f"{{target:harness.wrappers:WeightedReward,weights:[{','.join('1' * len(numbers))}]}}"
    remedy = f"Weigh its parts with 'env.wrappers=[{wrapper}]'" if numbers else "Have step() return a float."
    raise EnvError(f"The environment gave the reward {brief(reward)}, and a reward must be one number. {remedy}")


def _flag(name: str, flag: Any) -> bool:
    if flag is None or len(numbers := _numbers(flag)) == 1:
        return flag is not None and bool(numbers[0])
    raise EnvError(
        f"The environment gave {name}={brief(flag)}, which must be one bool. "
        "Have step() return (obs, reward, terminated, truncated, info), in that order, for one agent."
    )
