"""Your own environment: an ordinary Gymnasium class, registered when its module is imported.

From the folder that holds this file:

    harness run algo=dqn env=gym env.id=my_env:Corridor-v0 +env.kwargs.slip=0.2
"""

import gymnasium
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Walk from the left end to the right, at a cost of 1 a step. With chance `slip`, a step goes the wrong way."""

    state_size = 1  # Optional, with `start_from`: lets `mode.resets` choose where episodes begin.

    def __init__(self, length: int = 10, slip: float = 0.1):
        self.length, self.slip = length, slip
        self.observation_space = spaces.Discrete(length + 1)  # Agents see it one-hot.
        self.action_space = spaces.Discrete(2)  # Left, right.

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.cell, {}

    def step(self, action):
        # The run's seed decides self.np_random, which makes seeds repeatable and resuming exact.
        right = (action == 1) != (self.np_random.random() < self.slip)
        self.cell = max(self.cell + (1 if right else -1), 0)
        return self.cell, -1.0, self.cell == self.length, False, {}

    def start_from(self, state):
        self.cell = min(max(int(state[0]), 0), self.length - 1)
        return self.cell


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=100)
