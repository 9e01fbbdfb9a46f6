"""What the algorithms learn from data sets with known values, and the contracts that they keep."""

import numpy as np
import pytest
from gymnasium import spaces
from offline.lessons import COLLECT, SOLVE, TINY, column, configs, episode, finished, record, store

from harness import contracts

ALGOS = ["bc", "bcq", "rem", "kl_control", "dqn", "c51", "qrdqn"]
QUICK = "budget.steps=20 budget.updates=400 algo.lr=0.01 algo.hidden_sizes=[16] algo.batch_size=16"


def probe(name):
    return f"env=gym env.id=envs:{name}-v0 {QUICK}"


def outcome(pack):
    """With the training curves, which tell apart what the greedy actions might not."""
    outcomes = contracts.finish(pack)
    logs = [pack.record(run).training for run in range(len(outcomes))]
    return [{key: np.ravel(value).tolist() for key, value in each.items()} for each in outcomes], logs


@pytest.mark.parametrize("algo", ["bcq", "rem", "dqn", "c51", "qrdqn"])
@pytest.mark.parametrize(("terminated", "value"), [(True, 1.0), (False, 2.0)])
def test_values_bootstrap_through_truncation_only(tmp_path, algo, terminated, value):
    data = store(tmp_path / "d", [episode(column(1, 1), [action], [1], terminated) for action in (0, 1)])
    support = "algo.value_min=0 algo.value_max=4" if algo == "c51" else ""
    run = record(f"algo={algo} algo.gamma=0.5 algo.target_period_updates=10", support, probe("Truncation"), data)
    # C51 reports the next state's value, which here is the same state's.
    assert run.training[0]["curves"]["value"][-1] == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize(
    ("algo", "reward"),
    [("bc", -1), ("bcq algo.threshold=0.6", -1), ("bcq algo.threshold=0.1", 1), ("rem", 1), ("kl_control", 1)],
)
def test_a_rare_good_action_is_taken_unless_the_clone_forbids_it(tmp_path, algo, reward):
    bad, good = episode(column(1, 1), [0], [-1]), episode(column(1, 1), [1], [1])
    run = record(f"algo={algo}", probe("ActionReward"), store(tmp_path / "d", [bad, bad, bad, good]))
    assert run.segments[0].reward == 20 * reward


def test_kl_control_settles_where_its_equation_says(tmp_path):
    data = store(tmp_path / "d", [episode(column(1, 1), [action], [2 * action - 1]) for action in (0, 1)])
    run = record("algo=kl_control algo.kl_weight=1 algo.dropout=0", probe("ActionReward"), data, "algo.batch_size=256")
    # Q(a) = r + ln(1/2) - ln π(a). The two differ by d = 2 - d, so d = 1, and their mean is as follows.
    expected = np.log(0.5) + (np.log1p(np.e) + np.log1p(1 / np.e)) / 2
    assert run.training[0]["curves"]["value"][-1] == pytest.approx(expected, abs=0.06)


def test_continuous_actions_learn_from_outside_data(tmp_path):
    actions = np.linspace(-1, 1, 21, dtype=np.float32)
    episodes = [episode(column(1, 1), [[action]], [1 - 2 * (action - 0.5) ** 2]) for action in actions]
    data = store(tmp_path / "d", episodes, action_space=spaces.Box(-1, 1, (1,)))
    run = record("algo=td3", probe("ActionRewardContinuous"), "algo.lr=0.003 algo.critic_lr=0.02", data)
    assert run.segments[0].reward > 20 * 0.5  # The data's own mean is -0.23, and the best is 1.


def test_bcq_with_threshold_zero_is_double_dqn():
    same = f"{TINY} {COLLECT} algo.n_step=2 algo.target_period_updates=10 algo.max_grad_norm=10 algo.anneal_lr=true"
    bcq, double, plain, limited = (
        finished(configs(algo, same, "algo.lr=0.01"))
        for algo in (
            "algo=bcq algo.threshold=0",
            "algo.double=true",
            "algo.double=false",
            "algo=bcq algo.threshold=0.9",
        )
    )
    losses = [pack.record(0).training[0]["curves"]["loss"] for pack in (bcq, double, plain, limited)]
    assert losses[0] == losses[1]
    assert losses[2] != losses[0] != losses[3]
    assert bcq.record(0).episodes.length.tolist() == double.record(0).episodes.length.tolist()


def test_bcq_with_threshold_near_one_is_cloning():
    algos = "algo=bcq algo.threshold=0.999999", "algo=bc", "algo=bcq algo.threshold=0"
    bcq, bc, free = (record(algo, TINY, COLLECT, "algo.lr=0.01") for algo in algos)
    assert bcq.training[0]["curves"]["cloning_loss"] == bc.training[0]["curves"]["loss"]
    assert bcq.episodes.length.tolist() == bc.episodes.length.tolist() != free.episodes.length.tolist()


@pytest.mark.parametrize("algo", ALGOS)
def test_the_contracts_hold(algo):
    (config,) = configs(f"algo={algo}", TINY, COLLECT)
    runs = contracts.neighbours(config)
    contracts.check_ledger(config)
    contracts.check_resume(runs)
    together, logs = outcome(finished(runs))
    for run, alone in enumerate(outcome(finished([each])) for each in runs):
        np.testing.assert_equal(alone, ([together[run]], [logs[run]]))


@pytest.mark.parametrize("algo", ALGOS[:4])
def test_updates_are_recorded_as_one_kernel_call(algo):
    pack = finished(configs(f"algo={algo}", TINY, COLLECT))
    assert pack._lifetimes[0].final_agent.packed.update.obstacle is None


@pytest.mark.parametrize("search", ["random", "halving"])
@pytest.mark.parametrize("mode", ["mode=proxy", SOLVE])
def test_the_contracts_hold_through_a_search(search, mode):
    runs = configs("algo=kl_control seed=0..2", TINY, COLLECT, mode, f"search={search}")
    contracts.check_pack_independence(runs)
    contracts.check_resume(runs)


@pytest.mark.parametrize("mode", ["mode=proxy", SOLVE])
def test_a_diverged_candidate_is_counted_and_cannot_win(mode):
    run = record("algo=bcq", TINY, COLLECT, mode, "search=grid search.space={lr:[1e30,1e-3]}")
    assert [(s.status, s.won) for s in run.segments[:2]] == [("diverged", False), ("done", True)]
    assert run.status == "done"
    assert run.training[0]["curves"]["value"][-1] is None
