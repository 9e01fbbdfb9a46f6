"""Tasks whose spaces are not those that agents see."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Lever(gymnasium.Env):
    """Eight stacked screens, and actions that start at -1."""

    observation_space, action_space = spaces.Box(0, 255, (8, 10, 10), np.uint8), spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        return self.look(), float(action == -1), False, False, {}

    def look(self):
        return self.np_random.integers(256, size=(8, 10, 10), dtype=np.uint8)


class Valve(Lever):
    """A picture beside a number, and an action between 20 and 120."""

    observation_space = spaces.Dict(image=spaces.Box(0, 255, (8, 8, 3), np.uint8), level=spaces.Box(0, 1, (1,)))
    action_space = spaces.Box(20, 120, (1,))

    def step(self, action):
        return self.look(), -abs(float(action[0]) - 90) / 100, False, False, {}

    def look(self):
        rng = self.np_random
        return {"image": rng.integers(2, size=(8, 8, 3), dtype=np.uint8), "level": rng.random(1, np.float32)}


for task in (Lever, Valve):
    gymnasium.register(f"{task.__name__}-v0", task, max_episode_steps=10)
