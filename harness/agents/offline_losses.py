"""The losses of the offline algorithms, as functions from tensors to one value for each sample.

Each detaches its own target. `action`, `reward`, `discount` and the result are [R, B].
"""

import torch
from torch import Tensor

from harness.agents.losses import select, td_loss


def cloning_loss(logits: Tensor, action: Tensor, logit_penalty: Tensor | float) -> Tensor:
    """Minus the log probability of the recorded action, plus a penalty on the mean square of `logits` [R, B, A]."""
    return logit_penalty * (logits * logits).mean(2) - select(logits.log_softmax(2), action)


def constrained_action(q: Tensor, logits: Tensor, threshold: Tensor | float) -> Tensor:
    """The best in `q` [R, B, A] of the actions that are at least `threshold` times as likely as the likeliest.

    The paper's inequality is strict. This one always allows the likeliest action, so a threshold of 1 is cloning.
    """
    unlikely = (logits - logits.amax(2, keepdim=True)).exp() < threshold
    return q.masked_fill(unlikely, -torch.inf).argmax(2)


def rem_loss(q: Tensor, reward: Tensor, discount: Tensor, next_q: Tensor, mixture: Tensor) -> Tensor:
    """The Huber Bellman error of one convex combination of K heads (Agarwal et al., 2020).

    `q` [R, B, K] is for the recorded action, `next_q` is [R, B, A, K], and `mixture` [R, 1, K] sums to 1.
    """
    next_value = (next_q * mixture.unsqueeze(2)).sum(3).amax(2)
    return td_loss((q * mixture).sum(2), reward + discount * next_value, huber=True)


def kl_control_loss(
    q: Tensor,
    prior_logits: Tensor,
    action: Tensor,
    reward: Tensor,
    discount: Tensor,
    next_q: Tensor,
    kl_weight: Tensor | float,
) -> Tensor:
    """The Huber soft Bellman error, with a reward for staying near the prior (Jaques et al., 2019).

    The policy is the softmax of `q`, which like `prior_logits` is [R, B, A]. `next_q` [R, B, M, A] has M estimates,
    of which the lowest soft value counts.
    """
    log_ratio = select(prior_logits.log_softmax(2) - q.detach().log_softmax(2), action)
    target = reward + kl_weight * log_ratio + discount * next_q.logsumexp(3).amin(2)
    return td_loss(select(q, action), target, huber=True)
