"""Your own ordinary agent: tabular Q-learning in NumPy, written for one run. Any framework would do.

From the folder that holds this file:

    harness check --config-dir conf algo=q_table env=gym env.id=my_env:Corridor-v0
    harness run --config-dir conf algo=q_table env=gym env.id=my_env:Corridor-v0 search=random budget=smoke
"""

import numpy as np


class QTable:
    """For discrete observations, which arrive one-hot."""

    def __init__(self, config, spec, rng):
        self.config, self.rng = config, rng  # Read settings when they are needed: search=bandit changes them.
        self.q = np.zeros((spec.obs_size, spec.num_actions))
        self.updates = 0  # Optional.

    def act(self, obs):
        if self.rng.random() < self.config.epsilon:
            return self.rng.integers(self.q.shape[1])
        return self.greedy(obs)

    def greedy(self, obs):  # Optional: only evaluation needs it.
        return self.q[obs.argmax()].argmax()

    def observe(self, obs, action, reward, next_obs, terminated, truncated):
        next_value = 0.0 if terminated else self.q[next_obs.argmax()].max()
        error = reward + self.config.gamma * next_value - self.q[obs.argmax(), action]
        self.q[obs.argmax(), action] += self.config.lr * error
        self.updates += 1
        return {"loss": error**2 / 2}  # Optional. Logged, and NaN here means that the agent has diverged.
