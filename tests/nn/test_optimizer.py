import pytest
import torch
from running import context

from harness.nn import Optimizer, Parameter

ORACLES = {
    "adam": lambda p: torch.optim.Adam(p, 0.01, (0.8, 0.95), 1e-3, 0.1),
    "radam": lambda p: torch.optim.RAdam(p, 0.01, (0.8, 0.95), 1e-3, 0.1),
    "rmsprop": lambda p: torch.optim.RMSprop(p, 0.01, 0.95, 1e-3, 0.1),
    "centered_rmsprop": lambda p: torch.optim.RMSprop(p, 0.01, 0.95, 1e-3, 0.1, centered=True),
}
SETTINGS = {"lr": 0.01, "beta1": 0.8, "beta2": 0.95, "optimizer_eps": 1e-3, "weight_decay": 0.1, "anneal_lr": False}


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("method", ORACLES)
def test_each_run_follows_torchs_optimiser_with_its_own_clip(method, plain):
    torch.manual_seed(0)
    ours = [Parameter(torch.randn(2, size).requires_grad_()) for size in (37, 3)]
    optimizer = Optimizer(context(runs=2, plain=plain, optimizer=method, max_grad_norm=5.0, **SETTINGS), ours)
    theirs = [[p.tensor[run].detach().clone().requires_grad_() for p in ours] for run in range(2)]
    oracles, scale = [ORACLES[method](parameters) for parameters in theirs], torch.tensor([0.1, 100.0])
    for _ in range(20):
        optimizer.descend(scale * sum((p.tensor**2).sum(1) for p in ours))
        for run, oracle in enumerate(oracles):
            oracle.zero_grad()
            (scale[run] * sum((p**2).sum() for p in theirs[run])).backward()
            torch.nn.utils.clip_grad_norm_(theirs[run], 5.0)
            oracle.step()
    for run in range(2):
        torch.testing.assert_close([p.tensor[run] for p in ours], theirs[run], atol=1e-5, rtol=1e-4)


def test_an_annealed_rate_follows_the_agents_own_progress():
    shared, weight = context(steps=1000, lr=0.1, anneal_lr=True), Parameter(torch.zeros(1, 1).requires_grad_())
    shared.steps = 750
    Optimizer(shared, [weight]).descend(weight.tensor)
    assert weight.tensor.item() == pytest.approx(-0.025)  # Adam's first step is the rate itself.


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("clip", [None, 1.0])
@pytest.mark.parametrize("bad", [float("nan"), float("inf"), 1e30])
def test_only_the_run_with_a_non_finite_gradient_is_marked(bad, clip, plain):
    shared, weight = context(runs=3, plain=plain, max_grad_norm=clip), Parameter(torch.zeros(3, 40).requires_grad_())
    Optimizer(shared, [weight]).descend(weight.tensor * torch.tensor([[1.0], [bad], [1.0]]))
    assert shared.diverged.tolist() == [False, True, False]


def test_a_loss_averaged_over_runs_is_refused():
    weight = Parameter(torch.zeros(2, 1).requires_grad_())
    with pytest.raises(ValueError, match="keep its runs apart"):
        Optimizer(context(runs=2), [weight]).descend(weight.tensor.mean())
