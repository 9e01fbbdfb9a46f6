import math

import pytest
import torch

from harness.agents.offline_losses import cloning_loss, constrained_action, kl_control_loss, rem_loss

LN3 = math.log(3)


def one(values, **options):
    """One run and one sample."""
    return torch.tensor([[values]], **options)


def test_cloning_costs_the_log_probability_and_the_mean_square():
    # Probabilities 1/4 and 3/4.
    loss = cloning_loss(one([0.0, LN3]), one(0), logit_penalty=0.01)
    assert loss.item() == pytest.approx(math.log(4) + 0.01 * LN3**2 / 2)


@pytest.mark.parametrize(("threshold", "action"), [(0.0, 3), (0.1, 2), (0.3, 1), (0.6, 0), (1.0, 0)])
def test_the_threshold_is_relative_to_the_likeliest_action(threshold, action):
    # The rarer an action, the better it looks. The last one's probability is too small for a float.
    logits = one([0.0, math.log(0.5), math.log(0.2), -500.0]) + 7
    assert constrained_action(one([1.0, 2.0, 3.0, 4.0]), logits, threshold).item() == action


def test_rem_mixes_the_heads_before_it_maximises():
    q, next_q = one([2.0, 6.0], requires_grad=True), one([[8.0, 0.0], [0.0, 4.0]], requires_grad=True)
    loss = rem_loss(q, one(1.0), one(0.5), next_q, mixture=one([0.25, 0.75]))
    # The mixed next values are 2 and 3, so the target is 2.5. The mixed value is 5.
    assert loss.item() == pytest.approx(2.5 - 0.5)
    loss.backward()
    assert q.grad.flatten().tolist() == [0.25, 0.75]
    assert next_q.grad is None


def test_kl_control_pays_for_leaving_the_prior_and_takes_the_lowest_soft_value():
    q, prior = one([0.0, LN3], requires_grad=True), one([LN3, 0.0], requires_grad=True)
    next_q = one([[5.0, 5.0], [1.0, 1.0]])
    loss = kl_control_loss(q, prior, one(1), one(1.0), one(0.5), next_q, kl_weight=0.5)
    # The policy gives the action 3/4 and the prior 1/4. The lower soft value is 1 + ln 2.
    error = 1 - 0.5 * LN3 + 0.5 * (1 + math.log(2)) - LN3
    assert loss.item() == pytest.approx(error**2 / 2, rel=1e-4)
    loss.backward()
    assert q.grad.flatten().tolist() == pytest.approx([0, -error], rel=1e-4)
    assert prior.grad is None
