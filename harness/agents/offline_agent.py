"""The shell of a learner that is trained on a fixed data set. In an environment it is frozen."""

from harness.agents.agent import Learner
from harness.agents.learning_agent import LearningAgent
from harness.agents.replay import Transition
from harness.nn import Context
from harness.spec import Array, Step


class OfflineAgent(LearningAgent[Learner]):
    """Its clock, `context.steps`, counts updates. The data stays outside it, so that agents can share and move."""

    def __init__(self, context: Context, learner: type[Learner]) -> None:
        self.minibatch_rng = context.rng.child()  # First, so that every algorithm draws the same minibatches.
        super().__init__(context, learner)

    def train(self, batch: Transition) -> None:
        self.learn(batch)
        self.context.steps += 1

    def act(self, obs: Array) -> Array:
        return self.policy()(obs)

    def observe(self, obs: Array, action: Array, step: Step) -> None:
        pass
