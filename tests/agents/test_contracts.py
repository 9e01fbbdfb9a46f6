"""What every online learner must satisfy."""

import math
import pickle

import cloudpickle
import numpy as np
import pytest
import torch
from envs import read_log
from running import CONTINUOUS, DISCRETE, agent, configs, records, scores

from harness import contracts
from harness.lifetime import start_pack
from harness.lifetime.life import Life
from harness.lifetime.pack import Seat, seat_agent
from harness.lifetime.stint import Stint
from harness.nn.parts import dismantle
from harness.nn.process import training
from harness.spec import Step

REPLAY = "algo.warmup_steps=20 algo.train_every=2 algo.batch_size=13 algo.target_period_updates=3"
ROLLOUT = "algo.rollout_steps=26 algo.minibatches=2"
LEARNERS = {
    **{name: f"algo={name} {REPLAY}" for name in ("dqn", "c51", "qrdqn", "soft_q", "sac_discrete", "rainbow")},
    **{name: f"algo={name} {ROLLOUT}" for name in ("ppo", "a2c", "pqn")},
    **{name: f"algo={name} env=pendulum {REPLAY}" for name in ("sac", "td3", "ddpg")},
    "dqn_options": f"algo=dqn {REPLAY} algo.double=true algo.dueling=true algo.prioritized=true algo.layer_norm=true",
    "ppo_continuous": f"algo=ppo env=pendulum {ROLLOUT} algo.normalize_obs=true algo.normalize_reward=true",
}
SMALL = "algo.hidden_sizes=[19,9] budget.steps=150"
AGENTS = {name: f"{line} {SMALL}" for name, line in LEARNERS.items()} | {"random": "algo=random budget.steps=150"}


@pytest.mark.parametrize("name", AGENTS)
def test_a_run_is_the_same_alone_in_a_pack_moved_and_resumed(name):
    pack = contracts.neighbours(configs(AGENTS[name])[0])
    contracts.check_pack_independence(pack)
    contracts.check_resume(pack)
    contracts.check_moving_rows(pack)
    contracts.check_independence_as_written(pack)


@pytest.mark.parametrize("name", LEARNERS)
def test_each_recorded_update_agrees_with_the_written_one(name):
    assert (
        contracts.check_recording(configs(LEARNERS[name], "algo.hidden_sizes=[19,9] budget.steps=70")[0]) == "recorded"
    )


@pytest.mark.parametrize("name", LEARNERS)
def test_a_bandit_is_refused_every_setting_that_is_read_only_at_the_start(name):
    (config,) = configs(AGENTS[name])
    floats = [key for key, value in config.algo.hyperparameters.items() if isinstance(value, float)]
    life = Life(config, config.env, config.schedule.steps)
    life.adapted = floats
    with training():
        made = seat_agent([Seat(0, life, config.algo, ("final",), life.planned_steps)], "cpu")
        life.begin("final", {}, None)
        Stint(made, [life], life.planned_steps).play(math.inf)
    assert made.context.unread <= set(config.algo.read_once)


@pytest.mark.parametrize("name", AGENTS)
def test_the_ledger_is_the_environments_own_count(name, tmp_path):
    inner = "Pendulum-v1" if "pendulum" in AGENTS[name] else "CartPole-v1"
    env = f"env=gym env.id=envs:Recording-v0 env.kwargs.log={tmp_path}/log env.kwargs.inner={inner}"
    (record,) = records(AGENTS[name].replace("env=pendulum", ""), env)
    seen = read_log(tmp_path / "log")[-1]
    assert record.steps == len(seen.rewards) == 150  # Not a whole number of rollouts.
    assert record.segments[0].reward == pytest.approx(sum(seen.rewards))


@pytest.mark.parametrize(
    "line",
    [
        f"algo=dqn env=minatar {REPLAY}",
        f"algo=pqn env=minatar {ROLLOUT} mode=solve mode.num_envs=3 mode.eval_episodes=1 mode.test_episodes=1",
        f"algo=sac env=hopper {REPLAY}",
        f"algo=ppo env=halfcheetah {ROLLOUT}",
        f"algo=dqn env=atari {REPLAY} algo.conv=[[4,8,8]] budget.steps=40",
    ],
)
def test_resume_and_packing_are_exact_on_the_heavier_simulators(line):
    pack = contracts.neighbours(configs("algo.hidden_sizes=[16] budget.steps=120", line)[0], 2)
    contracts.check_resume(pack)
    contracts.check_pack_independence(pack)


@pytest.mark.parametrize("name", LEARNERS)
def test_the_recorded_the_fast_and_the_plain_path_learn_the_same_weights(name):
    spec = CONTINUOUS if "pendulum" in AGENTS[name] else DISCRETE
    recorded, fast, plain = (agent(AGENTS[name], spec, runs=2, plain=plain) for plain in (False, False, True))
    fast.update.obstacle = "as written"
    rng = np.random.default_rng(0)
    for _ in range(30):
        obs, next_obs = rng.normal(size=(2, 2, 1, 4)).astype(np.float32)
        ended = rng.random((2, 1)) < 0.2
        step = Step(next_obs, rng.normal(size=(2, 1)).astype(np.float32), ended, ended)
        action, _, _ = (each.act(obs) for each in (recorded, fast, plain))
        for each in (recorded, fast, plain):
            each.observe(obs, action, step)
    assert recorded.updates > 0
    assert recorded.update.obstacle is None
    states = [[a for a in dismantle(each.learner, 2).arrays if torch.is_tensor(a)] for each in (recorded, fast, plain)]
    for state in states[:2]:
        torch.testing.assert_close(state, states[2], atol=2e-4, rtol=2e-3)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_diverging_run_falls_back_and_leaves_its_pack_mate_untouched(name):
    healthy = configs(AGENTS[name])[0]
    wild = contracts.changed(healthy, algo=healthy.algo.with_params({"lr": 3e38, "weight_decay": 1e30}))
    pack = start_pack([wild, healthy])
    _, beside = contracts.finish(pack)
    assert [pack.record(run).segments[0].status for run in (0, 1)] == ["diverged", "done"]
    assert math.isfinite(scores(pack.record(0)).charged)
    np.testing.assert_equal(beside, contracts.play([healthy])[0])


def test_a_resumed_agent_has_the_weights_of_an_unbroken_one():
    packs = [start_pack(configs(AGENTS["dqn"])) for _ in range(2)]
    for step in range(100):
        for pack in packs:
            pack.advance(0)
        if step == 57:
            packs[1] = pickle.loads(cloudpickle.dumps(packs[1]))
    first, second = (pack._stint.agent.learner.q.network.weights.array for pack in packs)
    assert np.array_equal(first, second)
