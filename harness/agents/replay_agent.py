"""The shell of every off-policy learner: store each transition, and update on a schedule."""

from harness.agents.agent import Learner, to_host
from harness.agents.learning_agent import LearningAgent
from harness.agents.random import uniform_actions
from harness.agents.replay import Replay
from harness.nn import Context
from harness.spec import Array, Step


class ReplayAgent(LearningAgent[Learner]):
    def __init__(self, context: Context, learner: type[Learner]) -> None:
        super().__init__(context, learner)
        self.replay = Replay(context)

    def act(self, obs: Array) -> Array:
        context = self.context
        if context.steps < context.config.warmup_steps and context.config.random_warmup:
            return uniform_actions(context.spec, context.rng, context.num_envs)
        return to_host(self.learner.act(context.tensor(obs)))

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        context, config = self.context, self.context.config
        self.replay.add(obs, action, step)
        before = max(context.steps, config.warmup_steps - 1)
        context.steps += context.num_envs
        bursts = context.steps // config.train_every - before // config.train_every
        for _ in range(bursts * config.train_updates):
            metrics = self.learn(self.replay.sample())
            if config.prioritized:
                self.replay.prioritize(self.learner.priority(metrics))

    def hand_over(self) -> None:
        self.replay.cut()
