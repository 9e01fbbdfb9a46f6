"""Behaviour cloning (Pomerleau, 1991): predict the recorded action, and take the likeliest."""

from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.offline_losses import cloning_loss
from harness.agents.replay import Transition
from harness.nn import Context, Network, Optimizer


class Clone:
    """A model of the policy that made the data. BCQ and KL-Control hold one too."""

    def __init__(self, context: Context) -> None:
        self.config = context.config
        self.network = Network(context, context.spec.num_actions)
        self.optimizer = Optimizer(context, self.network.parameters)

    def logits(self, obs: Tensor) -> Tensor:
        return self.network.detached(obs)

    def update(self, batch: Transition) -> tuple[Tensor, Tensor]:
        """The loss, and the logits [R, B, A] that it was of."""
        logits = self.network(batch.obs)
        loss = cloning_loss(logits, batch.action, self.config.logit_penalty)
        self.optimizer.descend(loss)
        return loss, logits.detach()


class BC(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        context.rng.child()  # BCQ's values take this stream. Passing it over gives both the same clone.
        self.clone = Clone(context)

    def act(self, obs: Tensor) -> Tensor:
        return self.greedy(obs)

    def greedy(self, obs: Tensor) -> Tensor:
        return self.clone.logits(obs).argmax(2)

    def update(self, batch: Transition) -> Metrics:
        return {"loss": self.clone.update(batch)[0]}
