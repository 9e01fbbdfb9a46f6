"""Gymnasium wrappers for `env.wrappers`, which bring common kinds of environment within the contract."""

import inspect
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class WeightedReward(gymnasium.RewardWrapper):
    """One reward from a vector of them, as multi-objective tasks give."""

    def __init__(self, env: gymnasium.Env, weights: Sequence[float]) -> None:
        super().__init__(env)
        self.weights = np.array(weights, float)

    def reward(self, reward: Any) -> float:
        return float(self.weights @ np.ravel(reward))


class BoundActions(gymnasium.Wrapper):
    """Declares the range of a Box of actions. Each bound is one number for all entries, or one for each."""

    def __init__(self, env: gymnasium.Env, low: Any, high: Any) -> None:
        super().__init__(env)
        box: Any = env.action_space
        low, high = (np.broadcast_to(np.array(bound, box.dtype), box.shape) for bound in (low, high))
        self.action_space = spaces.Box(np.maximum(low, box.low), np.minimum(high, box.high), dtype=box.dtype)


class OldGymApi(gymnasium.Wrapper):
    """For a `gymnasium.Env` whose reset(), step() or both are as they were in Gym before 0.26."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        env: Any = self.env
        takes_seed = "seed" in inspect.signature(env.reset).parameters
        if seed is not None and not takes_seed:
            gymnasium.Env.reset(env.unwrapped, seed=seed)
            if hasattr(env, "seed"):
                env.seed(seed)
        result = env.reset(seed=seed) if takes_seed else env.reset()
        return result if isinstance(result, tuple) and isinstance(result[-1], dict) else (result, {})

    def step(self, action: Any) -> Any:
        result: Any = self.env.step(action)
        if len(result) != 4:
            return result
        obs, reward, done, info = result
        truncated = bool(info and info.get("TimeLimit.truncated"))
        return obs, reward, done and not truncated, truncated, info
