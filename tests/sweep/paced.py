"""A user's environment, which tests copy into the working folder: CartPole, with ways to slow it and to break it."""

import os
import time
from pathlib import Path

import gymnasium
from gymnasium.envs.classic_control import CartPoleEnv


def flag(name):
    """A file in the test's folder, which is not the instance's own."""
    return Path(os.environ["PACED_FLAGS"], name)


class Paced(CartPoleEnv):
    """From step 700 of its life it crawls for as long as the file `hold` exists, and says so with the file `held`."""

    def __init__(self, fault=None):
        super().__init__()
        self.fault, self.steps = fault, 0

    def step(self, action):
        self.steps += 1
        obs, reward, *rest = super().step(action)
        if self.steps >= 700 and flag("hold").exists():
            flag("held").touch()
            time.sleep(0.02)
        if self.steps == 100 and self.fault and not flag("mended").exists():
            if self.fault == "raise":
                raise RuntimeError("the pole snapped")
            if self.fault == "kill":
                os.kill(os.getpid(), 9)
            reward = float("nan")
        return obs, reward, *rest


gymnasium.register("Paced-v0", entry_point=Paced, max_episode_steps=500)
