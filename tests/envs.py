"""Environments for tests. Use them as `env=gym env.id=envs:Name-v0`."""

import json
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Recording(gymnasium.Env):
    """Plays `inner`, time limit included, and appends all that happens to the file `log`. See `read_log`."""

    def __init__(self, log, inner="CartPole-v1", inner_kwargs=None):
        self.inner = gymnasium.make(inner, disable_env_checker=True, **(inner_kwargs or {}))
        self.observation_space, self.action_space = self.inner.observation_space, self.inner.action_space
        self.log, self.name = str(log), uuid.uuid4().hex[:12]
        self._write("made")

    def reset(self, *, seed=None, options=None):
        self._write("reset", seed, options)
        return self.inner.reset(seed=seed, options=options)

    def step(self, action):
        obs, reward, terminated, truncated, info = self.inner.step(action)
        self._write("step", float(reward), bool(terminated or truncated))
        return obs, reward, terminated, truncated, info

    def _write(self, *event):
        with Path(self.log).open("a") as file:
            file.write(json.dumps([self.name, *event]) + "\n")


@dataclass
class Instance:
    """What one `Recording` saw."""

    rewards: list = field(default_factory=list)
    ends: list = field(default_factory=list)  # Steps taken when each episode ended.
    resets: list = field(default_factory=list)  # (steps taken, seed, options)

    @property
    def episodes(self):
        """(length, return) of each finished episode."""
        return [(b - a, sum(self.rewards[a:b])) for a, b in zip([0, *self.ends], self.ends, strict=False)]


def read_log(log):
    """Every instance, in the order made. Planning makes one, which is never reset or stepped."""
    instances = {}
    for name, kind, *values in map(json.loads, Path(log).read_text().splitlines()):
        instance = instances.setdefault(name, Instance())
        if kind == "reset":
            instance.resets.append((len(instance.rewards), *values))
        elif kind == "step":
            instance.rewards.append(values[0])
            if values[1]:
                instance.ends.append(len(instance.rewards))
    return list(instances.values())


def _action_space(continuous):
    return spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)


class Scripted(gymnasium.Env):
    """Episodes of the given `lengths`, over and over, whatever the actions. It observes the steps into the episode.

    Step number `nan_at` of its life, counted from 1, gives NaN as its `nan_in`: "reward" or "obs".
    """

    def __init__(self, lengths=(3,), reward=1.0, nan_at=None, nan_in="reward", truncate=False, continuous=False):
        self.observation_space, self.action_space = spaces.Box(0, np.inf, (1,)), _action_space(continuous)
        self.lengths, self.reward, self.truncate = list(lengths), reward, truncate
        self.nan_at, self.nan_in = nan_at, nan_in
        self.episode, self.time, self.steps = -1, 0, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode, self.time = self.episode + 1, 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time, self.steps = self.time + 1, self.steps + 1
        values = {"obs": self.time, "reward": self.reward}
        if self.steps == self.nan_at:
            values[self.nan_in] = np.nan
        ended = self.time == self.lengths[self.episode % len(self.lengths)]
        return np.float32([values["obs"]]), values["reward"], ended and not self.truncate, ended and self.truncate, {}


class Probe(gymnasium.Env):
    """A task with known values. Actions are {0, 1}, or with `continuous` one number in [-1, 1].

    Unless a subclass says otherwise, an episode is one step from the observation [1].
    """

    starts = (1.0,)

    def __init__(self, continuous=False):
        self.observation_space, self.action_space = spaces.Box(-1, 1, (1,)), _action_space(continuous)
        self.continuous = continuous

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.starts[self.np_random.integers(len(self.starts))]
        return np.float32([self.x]), {}

    def step(self, action):
        reward, terminated, truncated = self.outcome(action)
        return np.float32([self.x]), float(reward), terminated, truncated, {}

    def match(self, action):
        """Discrete: +1 for action 1 at x = 1 and action 0 at x = -1, else -1. Continuous: 1 - 2(a - x/2)²."""
        return 1 - 2 * (action[0] - self.x / 2) ** 2 if self.continuous else (2 * action - 1) * self.x


class ConstantReward(Probe):
    """V([1]) = 1."""

    def outcome(self, action):
        return 1, True, False


class ObsReward(Probe):
    """V([x]) = x, for x = ±1."""

    starts = (-1.0, 1.0)

    def outcome(self, action):
        return self.x, True, False


class Discounting(Probe):
    """Two steps, and the second pays 1: V([-1]) = γ and V([1]) = 1."""

    starts = (-1.0,)

    def outcome(self, action):
        last, self.x = self.x == 1, 1.0
        return last, last, False


class ActionReward(Probe):
    """Q([1], ·) = (-1, 1). Continuous: the best action is 0.5, worth 1."""

    def outcome(self, action):
        return self.match(action), True, False


class ActionObsReward(ActionReward):
    """Q([1], ·) = (-1, 1) and Q([-1], ·) = (1, -1). Continuous: the best action is x/2, worth 1."""

    starts = (-1.0, 1.0)


class Truncation(Probe):
    """Every step pays 1 and is truncated: V([1]) = 1 / (1 - γ), where taking it for an ending gives 1."""

    def outcome(self, action):
        return 1, False, True


gymnasium.register("Recording-v0", Recording)
gymnasium.register("Scripted-v0", Scripted)
for probe in (ConstantReward, ObsReward, Discounting, ActionReward, ActionObsReward, Truncation):
    gymnasium.register(f"{probe.__name__}-v0", probe)
    gymnasium.register(f"{probe.__name__}Continuous-v0", probe, kwargs={"continuous": True})
