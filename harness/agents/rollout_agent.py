"""The shell of every on-policy learner: collect a rollout, then pass over it in minibatches."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.agents.agent import RolloutLearner, to_host
from harness.agents.learning_agent import LearningAgent
from harness.agents.normalizers import ObsNormalizer, RewardNormalizer
from harness.agents.rollout import Rollout
from harness.nn import Context
from harness.spec import Array, Step


class RolloutAgent(LearningAgent[RolloutLearner]):
    """Its clock moves after each rollout's updates, so schedules hold still within one."""

    def __init__(self, context: Context, learner: type[RolloutLearner]) -> None:
        super().__init__(context, learner)
        config, spec = context.config, context.spec
        if config.normalize_obs and len(spec.obs_shape) == 1:
            self.normalizer = ObsNormalizer(context)
        self.reward_normalizer = RewardNormalizer(context) if config.normalize_reward else None
        shape = (context.runs, config.rollout_steps, context.num_envs)
        self.obs, self.next_obs = (np.zeros((*shape, *spec.obs_shape), spec.obs_dtype) for _ in range(2))
        self.action = np.zeros(shape, np.int64) if spec.discrete else np.zeros((*shape, spec.action_size), np.float32)
        self.reward = np.zeros(shape, np.float32)
        self.terminated, self.ended = np.zeros(shape, bool), np.zeros(shape, bool)
        self.time = 0

    def act(self, obs: Array) -> Array:
        if self.normalizer:
            obs = self.normalizer(obs, learn=True)
        self.obs[:, self.time] = obs
        return to_host(self.learner.act(self.context.tensor(obs)))

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        time = self.time
        self.action[:, time] = action
        self.next_obs[:, time] = self.normalizer(step.next_obs) if self.normalizer else step.next_obs
        self.reward[:, time] = step.reward
        self.terminated[:, time] = step.terminated
        self.ended[:, time] = step.ended
        self.time = (time + 1) % self.context.config.rollout_steps
        if not self.time:
            self._train()

    def hand_over(self) -> None:
        self.ended[:, self.time - 1] = True

    def _train(self) -> None:
        context = self.context
        reward = self.reward_normalizer(self.reward, self.ended) if self.reward_normalizer else self.reward
        obs, action, next_obs = (context.tensor(part).flatten(1, 2) for part in (self.obs, self.action, self.next_obs))
        reward = reward * context.host.reward_scale[:, None, None]
        samples = self.learner.prepare(Rollout(context, obs, action, next_obs, reward, self.terminated, self.ended))
        for _ in range(context.config.epochs):
            for batch in self._minibatches(samples):
                self.learn(batch)
        context.steps += obs.shape[1]

    def _minibatches(self, samples: Any) -> Iterator[Any]:
        """Shuffle every field once, into an order in which each minibatch is one contiguous block."""
        context = self.context
        runs, size = samples[0].shape[:2]
        order = context.rng.permutation(size) + size * np.arange(runs)[:, None]
        index = context.tensor(order.reshape(runs, context.config.minibatches, -1).swapaxes(0, 1).ravel())
        shape = (context.config.minibatches, runs, -1)
        fields = [field.flatten(0, 1).index_select(0, index).unflatten(0, shape).unbind() for field in samples]
        return map(type(samples), *fields)
