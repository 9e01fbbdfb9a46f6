import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from running import CONTINUOUS, agent
from torch import distributions, tensor

from harness.agents import losses


def test_huber_is_quadratic_within_one_and_linear_beyond():
    value, target = tensor([0.5, 3.0]), tensor([0.0, 0.0])
    assert losses.td_loss(value, target, huber=True).tolist() == [0.125, 2.5]
    assert losses.td_loss(value, target, huber=False).tolist() == [0.25, 9]


def test_a_target_that_would_broadcast_is_refused():
    with pytest.raises(ValueError, match="differ in shape"):
        losses.td_loss(torch.zeros(4), torch.zeros(4, 1), huber=True)


def test_soft_value_gains_log_two_from_two_equal_actions():
    assert losses.soft_value(tensor([4.0, 4.0]), 2.0).item() == pytest.approx(4 + 2 * math.log(2))


@pytest.mark.parametrize(("reward", "target"), [(0, [0, 1, 0]), (5, [0, 0, 1]), (0.5, [0, 0.5, 0.5]), (-5, [1, 0, 0])])
def test_c51_loses_no_probability_on_or_beyond_an_atom(reward, target):
    probs = tensor([0.2, 0.3, 0.5])
    loss = losses.categorical_loss(probs.log(), tensor([-1.0, 0, 1]), tensor(float(reward)), tensor(0.0), probs)
    assert loss.item() == pytest.approx(-sum(t * math.log(p) for t, p in zip(target, probs, strict=True)))


@given(st.lists(st.tuples(st.floats(0.01, 1), st.floats(0, 1)), min_size=2, max_size=9))
def test_projection_keeps_mass_and_mean(pairs):
    probs, shares = tensor(pairs).T
    positions = shares * (len(pairs) - 1)
    projected = losses.project(probs, positions)
    assert projected.sum().item() == pytest.approx(probs.sum().item(), abs=1e-5)
    assert (projected @ torch.arange(len(pairs)).float()).item() == pytest.approx((probs @ positions).item(), abs=1e-4)


def test_quantile_loss_weighs_errors_by_their_side():
    quantiles = tensor([0.0, 1.0], requires_grad=True)  # Levels 1/4 and 3/4.
    loss = losses.quantile_loss(quantiles, tensor([0.5, 3.0]))
    # Errors 0.5 and 3 cost 1/4 (0.125 + 2.5); errors -0.5 and 2 cost 1/4 · 0.125 + 3/4 · 1.5.
    assert loss.item() == pytest.approx((0.65625 + 1.15625) / 2)
    assert torch.autograd.grad(loss, quantiles)[0].tolist() == pytest.approx([-(0.125 + 0.25) / 2, (0.125 - 0.75) / 2])


def test_ppo_stops_only_the_gradients_that_lead_further_from_the_old_policy():
    ratio = tensor([1.5, 0.5, 1.5, 0.5, 1.1], requires_grad=True)
    loss = losses.clipped_policy_loss(ratio, tensor([2.0, 2, -2, -2, 2]), 0.2)
    assert loss.tolist() == pytest.approx([-2.4, -1, 3, 1.6, -2.2])
    assert torch.autograd.grad(loss.sum(), ratio)[0].tolist() == [0, -2, 2, 0, -2]


def test_a_clipped_value_costs_the_larger_error():
    value = tensor([1.0, -1.0, 0.25], requires_grad=True)
    loss = losses.clipped_value_loss(value, torch.zeros(3), torch.ones(3), 0.5)
    assert loss.tolist() == [0.25, 4, 0.5625]
    assert torch.autograd.grad(loss.sum(), value)[0].tolist() == [0, -4, -1.5]


def test_sac_density_is_that_of_a_squashed_gaussian():
    outputs = tensor([[[0.3, -0.2, -1.0, -0.5]] * 6])
    action, surprise = agent("algo=sac env=pendulum", CONTINUOUS).learner.draw(outputs)
    squashed = distributions.TransformedDistribution(
        distributions.Normal(outputs[..., :2], outputs[..., 2:].exp()), distributions.TanhTransform()
    )
    torch.testing.assert_close(-surprise, squashed.log_prob(action).sum(2), atol=1e-3, rtol=0)


def test_ppo_density_and_entropy_are_those_of_a_gaussian():
    actor = agent("algo=ppo", CONTINUOUS, initial_log_std=-0.7).learner.actor
    obs, action = torch.ones(1, 1, 4), tensor([[[0.3, 2.0]]])
    gaussian = distributions.Normal(actor.mode(obs), math.exp(-0.7))
    torch.testing.assert_close(actor.judge(obs, action), (gaussian.log_prob(action).sum(2), gaussian.entropy().sum(2)))


def test_double_dqn_values_the_online_choice_with_the_target():
    for double, expected in ((False, 9), (True, 2)):
        learner = agent("algo=dqn", double=double, hidden_sizes=[]).learner
        learner.q.network.weights.array[0, -3:], learner.q.network.target_weights.array[0, -3:] = [0, 5, 0], [9, 2, 1]
        assert learner.next_value(torch.zeros(1, 1, 4)).item() == expected


def test_dueling_adds_the_value_to_centred_advantages():
    q = agent("algo=dqn", dueling=True, hidden_sizes=[]).learner.q
    q.network.weights.array[0, -4:] = [10, 1, 2, 6]
    assert q(torch.zeros(1, 1, 4)).flatten().tolist() == [8, 9, 13]
