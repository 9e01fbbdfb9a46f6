"""KL-Control (Jaques et al., 2019): soft Q-learning that pays for leaving a cloned prior, with a pessimistic target.

Departs from its authors' code: the prior is trained alongside the values, dropout follows only the last hidden layer,
the gradient's norm is clipped and not its entries, and the policy that is deployed is greedy.
"""

from torch import Tensor

from harness.agents.agent import Learner, Metrics
from harness.agents.bc import Clone
from harness.agents.losses import select
from harness.agents.offline_losses import kl_control_loss
from harness.agents.replay import Transition
from harness.nn import Context, Network, Optimizer


class KLControl(Learner):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        *hidden, width = self.config.hidden_sizes
        self.torso = Network(context, width, hidden_sizes=hidden, target=True)
        self.head = Network(context, context.spec.num_actions, inputs=width, hidden_sizes=[], target=True)
        self.optimizer = Optimizer(context, self.torso.parameters + self.head.parameters)
        self.prior = Clone(context)

    def act(self, obs: Tensor) -> Tensor:
        return self.greedy(obs)

    def greedy(self, obs: Tensor) -> Tensor:
        return self.head.detached(self.torso.detached(obs).relu()).argmax(2)

    def update(self, batch: Transition) -> Metrics:
        cloning_loss, prior_logits = self.prior.update(batch)
        masks = self.config.masks
        next_q = self.head.target(self.dropped(self.torso.target(batch.next_obs), masks)).unflatten(1, (-1, masks))
        q = self.head(self.dropped(self.torso(batch.obs), 1))
        loss = kl_control_loss(
            q, prior_logits, batch.action, batch.reward, batch.discount, next_q, self.config.kl_weight
        )
        self.optimizer.descend(loss)
        self.torso.update_target()
        self.head.update_target()
        return {"loss": loss, "value": select(q.detach(), batch.action), "cloning_loss": cloning_loss}

    def dropped(self, features: Tensor, masks: int) -> Tensor:
        """The torso's outputs [R, B, H], activated, under `masks` dropout masks for each sample: [R, B·masks, H]."""
        _, samples, width = features.shape
        keep = (1 - self.config.dropout).view(-1, 1, 1, 1)
        kept = self.context.uniform(samples, masks, width) < keep
        return ((features.relu().unsqueeze(2) / keep) * kept).flatten(1, 2)
