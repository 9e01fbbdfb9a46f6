"""A policy that remembers is scored on episodes that it begins afresh."""

from pathlib import Path

import numpy as np
import pytest
from bringing.using import SINGLE, SOLVE, earned, launch, on

import harness


@pytest.mark.parametrize("steps", [100, 105])  # Training ends between episodes, or within one.
@pytest.mark.parametrize("agent", ["LastSign", "FirstSign", "Recurrent"])
def test_it_earns_in_solve_mode_what_it_earns_online(agent, steps):
    assert earned(on("Flash", f"{SINGLE}{agent} {SOLVE} budget.steps={steps}")) == [10, 10]


def test_so_does_the_greedy_evaluation_of_proxy_mode():
    assert earned(on("Flash", f"{SINGLE}FirstSign mode.eval_every=20 mode.eval_steps=30")) == [10, 10]


def test_a_saved_one_forgets_when_it_is_reset():
    assert launch(on("Flash", f"{SINGLE}FirstSign {SOLVE} seed=0 budget.steps=105"))[0] == 0
    policy = harness.load_policy(next(Path("s/runs").iterdir()))
    for sign in (1, -1, 1):
        policy.reset()
        assert [policy.act(np.float32([obs])) for obs in (sign, 0, -sign)] == [sign > 0] * 3
