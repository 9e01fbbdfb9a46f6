"""Agents whose behaviour is known in advance. Use them with `toy(NAME)`."""

from dataclasses import dataclass

import gymnasium
import numpy as np

from harness.agents import Agent


def toy(name):
    return f"algo=random algo.target=toys:{name}"


@dataclass
class Constant:
    values: np.ndarray

    def __call__(self, obs):
        return np.repeat(self.values[:, None, None], obs.shape[1], axis=1)


class Dial(Agent):
    """Its action is its setting `dial`, which it logs with its age. It gives NaN once it is `fails_at` steps old."""

    def act(self, obs):
        host = self.context.host
        failed = self.context.steps >= getattr(host, "fails_at", np.inf)
        return Constant(np.where(failed, np.nan, host.dial).astype(np.float32))(obs)

    def observe(self, obs, action, step):
        self.context.steps += self.context.num_envs

    def policy(self):
        return Constant(self.context.host.dial.copy())

    def metrics(self):
        runs = np.ones(self.context.runs)
        return {"age": self.context.steps * runs, "planned": self.context.planned_steps * runs}


class Hill(gymnasium.Env):
    """One-step episodes that pay `height` times 1 - (action - top)², plus standard normal noise times `noise`."""

    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, top=0.5, height=1.0, noise=0.0):
        self.top, self.height, self.noise = top, height, noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        reward = self.height * (1 - (action[0] - self.top) ** 2) + self.noise * self.np_random.normal()
        return np.zeros(1, np.float32), float(reward), True, False, {}


for name in ("Hill", "OtherHill", "ThirdHill"):
    gymnasium.register(f"{name}-v0", Hill)


class Lottery(Hill):
    """Pays a standard normal draw that is fixed by the episode and the action together."""

    def step(self, action):
        luck = np.random.default_rng([self.np_random.integers(2**32), action.view(np.uint32)[0]])
        return np.zeros(1, np.float32), luck.normal(), True, False, {}


gymnasium.register("Lottery-v0", Lottery)
