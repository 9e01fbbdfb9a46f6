"""Agents and learners with the habits of real ones."""

import numpy as np
import torch

from harness.agents.dqn import DQN


class Plain:
    def __init__(self, config, spec, rng):
        self.sign = 0

    def act(self, obs):
        return 0

    def observe(self, obs, action, reward, next_obs, terminated, truncated):
        pass


class LastSign(Plain):
    """Perfect on Flash-v0."""

    def act(self, obs):
        self.sign = obs[0] or self.sign
        return int(self.sign > 0)

    greedy = act


class FirstSign(LastSign):
    """Perfect too, but only if its memory is cleared between episodes. It does that itself as it trains."""

    def act(self, obs):
        self.sign = self.sign or obs[0]
        return int(self.sign > 0)

    greedy = act

    def observe(self, obs, action, reward, next_obs, terminated, truncated):
        if terminated or truncated:
            self.sign = 0


class Cell:
    total = 0.0

    def __call__(self, obs):
        self.total += obs[0]
        return int(self.total > 0)

    def reset(self):
        self.total = 0.0


class Recurrent(LastSign):
    def policy(self):
        cell = Cell()
        cell.total = 100.0  # Left over from training.
        return cell


class OneNetworkForAll(Plain):
    network = torch.nn.Linear(1, 1)

    def observe(self, *transition):
        with torch.no_grad():
            self.network.bias += 1


class HoldsModule(DQN):
    def __init__(self, context):
        super().__init__(context)
        self.extra = torch.nn.Linear(4, 2)
        self.adam = torch.optim.Adam(self.extra.parameters())


class Prints(DQN):
    def update(self, batch):
        print("mean reward", batch.reward.mean())
        return super().update(batch)


class ImportsLate(DQN):
    def update(self, batch):
        from bringing.noisy import SCALE

        return super().update(batch) | {"scaled": torch.ones_like(batch.reward) * SCALE}


class Sparse(DQN):
    """Reports 1, 2, 3, ... at every 250th update, and which of four minibatches it is at."""

    def __init__(self, context):
        super().__init__(context)
        self.reports = torch.zeros(context.runs, 1)

    def update(self, batch):
        metrics = {"fourth": torch.full_like(self.reports, self.context.every(4))}
        if self.context.every(250):
            metrics["report"] = self.reports.add_(1)
        return metrics


class OffByOne(DQN):
    def update(self, batch):
        return {"value": self.q.detached(batch.obs).gather(2, batch.action.unsqueeze(2) + 1)}


class ReadsOnce(DQN):
    def __init__(self, context):
        super().__init__(context)
        self.scale = context.constant(np.ones(1)) * context.config.epsilon_end.unsqueeze(2)

    def act(self, obs):
        return self.greedy(obs)
