"""Users' classes for the tests: some that keep notes, and some with the faults that `harness check` must catch."""

import random
import threading
from pathlib import Path

import gymnasium
import numpy as np
import torch

from harness.agents.dqn import DQN
from harness.sweep import compose_runs

EXAMPLES = Path(__file__).parents[2] / "examples"
notes = []


def words(kind, name, overrides=""):
    """The command line for the class `name` of this module, on top of a file of its kind."""
    algo = {"single": "q_table", "trainer": "sb3_ppo", "learner": "dqn algo.warmup_steps=20 algo.batch_size=8"}[kind]
    return ["--config-dir", str(EXAMPLES / "conf"), *f"algo={algo} algo.target={__name__}:{name} {overrides}".split()]


def runs(kind, name, overrides=""):
    return compose_runs(words(kind, name, overrides))


class Coin:
    def __init__(self, config, spec, rng):
        self.config, self.spec, self.rng, self.steps = config, spec, rng, 0

    def act(self, obs):
        return self.rng.integers(2)

    def observe(self, obs, action, reward, next_obs, terminated, truncated):
        self.steps += 1


class Diarist(Coin):
    def observe(self, obs, action, reward, next_obs, terminated, truncated):
        notes.append((obs.item(), next_obs.item(), reward, terminated, truncated, self.config.lr))

    def hand_over(self):
        notes.append("hand over")


class Contrary(Coin):
    """Explores to the left, and is greedy to the right."""

    def act(self, obs):
        return 0

    def greedy(self, obs):
        return 1


class GlobalCoin(Coin):
    def act(self, obs):
        return int(np.random.normal() + random.gauss() + torch.randn(()) > 0)

    greedy = act


class NumPyCoin(Coin):
    def act(self, obs):
        return np.random.randint(2)


class Locked(Contrary):
    def __init__(self, config, spec, rng):
        super().__init__(config, spec, rng)
        self.lock = threading.Lock()


class LockedWithPolicy(Locked):
    def policy(self):
        return lambda obs: 1


class LocksLater(Coin):
    def observe(self, *transition):
        self.lock = threading.Lock()


class Forgetful(Coin):
    def act(self, obs):
        return self.steps // 3 % 2

    def __getstate__(self):
        return vars(self) | {"steps": 0}


class KeepsStateInModule(Coin):
    """Repeatable, independent of its neighbours, and picklable, but only within one process."""

    def __init__(self, config, spec, rng):
        self.number = len(notes)
        notes.append(rng)

    def act(self, obs):
        return notes[self.number].integers(2)

    def observe(self, *transition):
        pass


class Breaks(Coin):
    """After 5 steps, if its `lr` is above 0.5, it goes wrong in the way that `how` names."""

    def act(self, obs):
        if self.steps >= 5 and self.config.lr > 0.5:
            match self.config.how:
                case "action":
                    return np.nan
                case "numpy":
                    return self.rng.choice(2, p=[np.nan, np.nan])
                case "torch":
                    return torch.distributions.Categorical(logits=torch.full([2], torch.nan)).sample()
                case "bug":
                    raise ValueError("a banana")
                case "range":
                    return 2
        return super().act(obs)

    def observe(self, *transition):
        self.steps += 1
        return {"loss": np.nan if self.config.how == "loss" and self.steps == 5 and self.config.lr > 0.5 else 2.0}


class MeanOverRuns(DQN):
    def update(self, batch):
        return super().update(batch._replace(reward=batch.reward - batch.obs.mean()))


class ListOfRuns(DQN):
    def __init__(self, context):
        super().__init__(context)
        self.bonuses = context.rng.uniform().tolist()

    def update(self, batch):
        return super().update(batch._replace(reward=batch.reward + torch.tensor(self.bonuses)[:, None]))


class Loop:
    """A trainer that would go on for ever, and shrugs off exceptions."""

    def __init__(self, config, env, seed):
        self.config, self.env = config, env

    def train(self, steps):
        self.env.reset(seed=123)
        obs, _ = self.env.reset()
        while True:
            try:
                next_obs, _, terminated, truncated, _ = self.env.step(int(self.config.lr > 1e-3))
            except Exception:
                continue
            notes.append((self.config.lr, obs.item(), next_obs.item(), terminated, truncated))
            obs = self.env.reset()[0] if terminated or truncated else next_obs


class Restarts(Loop):
    def train(self, steps):
        self.env.reset()
        self.env.step(0)
        self.env.reset()


class ChoosesStart(Loop):
    def train(self, steps):
        self.env.reset(options={"low": 0.0})


class GivesUp(Loop):
    def train(self, steps):
        self.env.reset()
        self.env.step(0)


class Unseeded(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), np.random.default_rng().random(), False, False, {}


gymnasium.register("Unseeded-v0", Unseeded)
