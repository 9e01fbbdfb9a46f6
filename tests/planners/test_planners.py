import math
import pickle

import numpy as np
import pytest
from envs import read_log

from harness import contracts
from harness.agents.planner import Planner
from harness.agents.random import RandomAgent
from harness.errors import ConfigError, ModeError
from harness.lifetime import start_pack
from harness.store.record import Ending
from harness.sweep import compose_runs
from harness.world import Sandbox

SHORT = "mode=solve mode.eval_episodes=1 mode.test_episodes=2"
MCTS = f"algo=mcts algo.simulations=4 algo.depth=3 {SHORT}"
GO_EXPLORE = f"algo=go_explore algo.explore_steps=7 {SHORT}"


def runs(line):
    return compose_runs(line.split())


def finished(line):
    pack = start_pack(runs(line))
    pack.advance(math.inf)
    return pack


class Sampler(Planner, RandomAgent):
    def act(self, obs):
        assert self.simulation.outcomes(0, 0, 1, 5).reward.tolist() == [1] * 5
        return super().act(obs)

    def policy(self):
        return lambda obs: np.zeros(obs.shape[:2], int)


def best_return(record):
    return np.mean(next(each.returns for each in record.evaluations if each.purpose == "test"))


def test_go_explore_reaches_mountain_cars_goal_where_random_does_not():
    task = "env=mountaincar budget.steps=20000 mode=solve mode.eval_every=20000 mode.test_episodes=10 seed=0,1"
    for algo, reaches in (("go_explore", True), ("random", False)):
        pack = finished(f"algo={algo} {task}")
        for record in map(pack.record, range(2)):
            assert (Ending.TERMINATED in record.episodes.ending) == reaches
            assert (best_return(record) > -200) == reaches


def test_it_is_the_archive_that_gets_there_and_not_only_repeated_actions():
    task = f"algo=go_explore algo.repeat_chance=0 env=mountaincar env.time_limit=1000 budget.steps=50000 {SHORT}"
    record = finished(f"{task} algo.cells=20 algo.explore_steps=20 mode.eval_every=50000").record(0)
    assert Ending.TERMINATED in record.episodes.ending


def test_mcts_balances_cartpole():
    record = finished("algo=mcts mode=solve budget.steps=1 mode.eval_episodes=1 mode.test_episodes=2").record(0)
    assert best_return(record) >= 475  # Gymnasium's threshold for solving it.


@pytest.mark.parametrize("algo", [MCTS, "algo=go_explore mode=solve"])
@pytest.mark.parametrize(("task", "best"), [("ActionObsReward", 1.0), ("ActionObsRewardContinuous", 0.5)])
def test_they_find_the_best_action_on_their_menu(algo, task, best):
    # The continuous menu is -1, 0 and 1, which miss the best action by 1/2 at least: 1 - 2/4.
    record = finished(f"{algo} env=gym env.id=envs:{task}-v0 env.picklable=true budget.steps=100").record(0)
    assert best_return(record) == best


@pytest.mark.parametrize("algo", [MCTS, GO_EXPLORE])
def test_every_step_of_any_simulator_is_on_the_record(tmp_path, algo):
    log = tmp_path / "log"
    env = f"env=gym env.id=envs:Recording-v0 env.picklable=true env.time_limit=6 +env.kwargs.log={log}"
    record = finished(f"{algo} {env} budget.steps=12 mode.eval_every=6").record(0)
    assert record.steps == 12
    assert record.steps + record.simulator_steps == sum(len(instance.rewards) for instance in read_log(log))


@pytest.mark.parametrize("algo", [MCTS, GO_EXPLORE])
def test_they_keep_the_contracts_on_a_random_task_in_a_search(algo):
    more = "env=ou_spread env.time_limit=8 budget.steps=48 mode.num_envs=2 mode.eval_every=24"
    (config,) = runs(f"{algo} {more} search=halving search.trials=2")
    pack = contracts.neighbours(config, 2)
    contracts.check_ledger(config)
    contracts.check_pack_independence(pack)
    contracts.check_resume(pack)
    contracts.check_moving_rows(pack)


@pytest.mark.parametrize("algo", [MCTS, GO_EXPLORE])
@pytest.mark.parametrize(
    ("env", "module"),
    [("minatar", "minatar"), ("hopper", "mujoco"), pytest.param("atari", "ale_py", marks=pytest.mark.slow)],
)
def test_they_resume_exactly_on_the_larger_simulators(algo, env, module):
    pytest.importorskip(module)
    contracts.check_resume(runs(f"{algo} env={env} env.time_limit=8 budget.steps=16 mode.eval_every=16"))


@pytest.mark.parametrize("algo", [MCTS, GO_EXPLORE])
def test_evaluation_does_not_change_their_training(algo):
    task = f"{algo} env=pendulum env.time_limit=10 budget.steps=40"
    often, once = (finished(f"{task} mode.eval_every={every}").attachments(0).rewards for every in (10, 40))
    assert often.tolist() == once.tolist()


def test_mcts_does_not_see_the_random_future():
    (config,) = runs(f"{MCTS} env=ou_spread")
    sandbox, hold = Sandbox(config.env, 0), np.full(5, 2)
    start = sandbox.snapshot()
    real = [sandbox.step(2)[1] for _ in hold]
    first, again, second = (sandbox.imagine(start, hold, seed).tolist() for seed in (1, 1, 2))
    assert real != first == again != second


def test_imagining_agrees_with_stepping_and_stops_at_the_end():
    (config,) = runs(f"{MCTS} env=pendulum env.time_limit=4")
    sandbox, actions = Sandbox(config.env, 0), np.linspace(-2, 2, 6, dtype=np.float32)[:, None]
    start = sandbox.snapshot()
    real = [sandbox.step(action)[1] for action in actions[:4]]
    assert sandbox.imagine(start, actions, 0).tolist() == real
    assert sandbox.steps == 8


def test_a_users_planner_can_sample_outcomes_which_are_counted():
    algo = f"algo=random algo.kind=planner algo.target={__name__}:Sampler"
    pack = finished(f"{algo} env.time_limit=2 budget.steps=4 mode.eval_every=4 {SHORT}")
    assert pack.record(0).simulator_steps == 4 * 5 + 3 * 2  # And three evaluation episodes of two steps.


def test_a_full_archive_takes_no_new_cells():
    record = finished(f"{GO_EXPLORE} algo.max_cells=3 budget.steps=100 mode.eval_every=100").record(0)
    assert record.bins["cells"].max() == 3


def test_a_saved_mcts_policy_says_that_it_needs_the_simulator():
    policy = pickle.loads(finished(f"{MCTS} env.time_limit=3 budget.steps=1").attachments(0).policy)
    with pytest.raises(ModeError, match="observations alone"):
        policy(np.zeros((1, 1, 4), np.float32))


@pytest.mark.parametrize("algo", ["mcts", "go_explore"])
def test_they_are_refused_without_snapshots(algo):
    with pytest.raises(ModeError, match="snapshot and restore"):
        runs(f"algo={algo}")
    with pytest.raises(ConfigError, match="no exact snapshots"):
        runs(f"algo={algo} mode=solve env=gym env.id=envs:Scripted-v0")
