import math

import numpy as np
import pytest

from harness import contracts
from harness.agents.sarsa_lambda import SarsaLambda
from harness.agents.unit_box import UnitBox
from harness.errors import ConfigError
from harness.lifetime import start_pack
from harness.nn import Context
from harness.nn.rng import RunRng
from harness.spec import Spec, Step
from harness.sweep import compose_runs

LINE = Spec((1,), num_actions=1, obs_low=(0.0,), obs_high=(10.0,))


def runs(overrides=""):
    return compose_runs(["algo=sarsa_lambda", *overrides.split()])


def context(overrides="", spec=LINE):
    return Context([runs(overrides)[0].algo], spec, RunRng([np.random.default_rng(0)]), 1000, 1, "cpu")


def show(agent, obs, reward, next_obs, terminated=False, ended=False):
    obs, next_obs = (np.float32(each).reshape(1, 1, -1) for each in (obs, next_obs))
    action = agent.act(obs)
    agent.observe(obs, action, Step(next_obs, np.float32([[reward]]), np.array([[terminated]]), np.array([[ended]])))
    return action.item()


def values(agent, *places):
    return agent.q(np.float32(places).reshape(1, -1, 1))[0].ravel().tolist()


def test_a_reward_flows_back_along_replacing_traces():
    agent = SarsaLambda(context("algo.lr=0.5 algo.gamma=0.8 algo.trace_decay=0.5"))
    for here, there in ((4, 0), (0, 4), (4, 8)):
        show(agent, here, 0, there)
    show(agent, 8, 1, 8, terminated=True, ended=True)
    # γλ = 0.4. An accumulating trace would give the state 4, seen twice, another 0.5 × 0.4³.
    assert values(agent, 8, 4, 0) == pytest.approx([0.5, 0.5 * 0.4, 0.5 * 0.4**2])


@pytest.mark.parametrize(("ending", "target"), [("terminated", 1), ("truncated", 10), ("hand over", 10)])
def test_only_termination_drops_the_next_value_and_every_ending_clears_the_trace(ending, target):
    agent = SarsaLambda(context("algo.lr=1 algo.gamma=0.9 algo.initial_value=10"))
    show(agent, 0, 1, 4, ending == "terminated", ending != "hand over")
    agent.hand_over()
    show(agent, 8, 100, 8, terminated=True, ended=True)
    assert values(agent, 0, 8) == pytest.approx([target, 100])


def test_it_matches_the_textbook_algorithm_with_dense_traces():
    spec = Spec((2,), num_actions=3, obs_low=(0.0, 0.0), obs_high=(1.0, 1.0))
    agent = SarsaLambda(context("algo.trace_decay=0.99 algo.tiles=2 algo.epsilon_start=0.5", spec))
    rng, tilings = np.random.default_rng(1), np.arange(8)
    states, rewards = rng.random((61, 2)), rng.normal(size=60)
    actions = [show(agent, states[t], rewards[t], states[t + 1]) for t in range(60)]
    slots = agent.q(np.float32(states)[None])[1][0]
    weights, trace = np.zeros((2, *agent.q.weights.shape[1:]))
    for t in range(59):
        now, then = ((tilings, slots[each], actions[each]) for each in (t, t + 1))
        trace[now] = 1
        weights += 0.4 / 8 * (rewards[t] + 0.99 * weights[then].sum() - weights[now].sum()) * trace
        trace *= 0.99 * 0.99
    np.testing.assert_allclose(agent.q.weights[0], weights, atol=1e-5)


def test_unbounded_axes_are_squashed_and_bounded_ones_clipped():
    inf, huge = math.inf, float(np.finfo(np.float32).max)
    spec = Spec((6,), obs_low=(-inf, -huge, 1, -inf, 0, 3), obs_high=(inf, huge, inf, 1, 4, 3))
    unit = UnitBox(context("algo.unbounded_scale=2", spec))(np.float32([[[0, 2, 3, -1, 9, 3]]]))
    assert unit.ravel() == pytest.approx([0.5, (1 + math.tanh(1)) / 2, math.tanh(1), 1 - math.tanh(1), 1, 0])


def test_hashing_keeps_many_one_hot_states_apart():
    spec = Spec((100,), num_actions=1, obs_low=(0.0,) * 100, obs_high=(1.0,) * 100)
    slots = SarsaLambda(context("algo.tiles=7", spec)).q(np.eye(100, dtype=np.float32)[None])[1][0]
    shared_tiles = (slots[:, None] == slots).sum(2)[~np.eye(100, dtype=bool)]
    assert shared_tiles.max() <= 1


def test_it_learns_mountain_car():
    pack = start_pack(runs("env=mountaincar budget.steps=30000 seed=0,1,2"))
    pack.advance(math.inf)
    for record in map(pack.record, range(3)):
        assert record.episodes.episode_return[-21:-1].mean() > -170  # Failing to reach the goal scores -200.


def test_it_keeps_the_contracts_in_a_search():
    (config,) = runs("budget.steps=300 search=halving search.final=continue")
    pack = contracts.neighbours(config, 2)
    contracts.check_pack_independence(pack)
    contracts.check_resume(pack)
    contracts.check_moving_rows(pack)


def test_too_large_a_step_is_divergence():
    pack = start_pack(runs("algo.lr=1e6,0.4 budget.steps=200"))
    pack.advance(math.inf)
    assert [pack.record(run).segments[0].status for run in range(2)] == ["diverged", "done"]


@pytest.mark.parametrize(
    ("overrides", "text"),
    [("algo.obs_low=[0]", "4 numbers"), ("algo.obs_low=[9,0,0,0]", "exceeds"), ("env=pendulum", "discrete")],
)
def test_settings_that_do_not_fit_are_refused(overrides, text):
    with pytest.raises(ConfigError, match=text):
        runs(overrides)
