"""Every learner finds the values that the probe environments are known to have, and improves on a real task."""

import numpy as np
import pytest
import torch
from running import configs, records, scores

from harness.agents.critics import Critics
from harness.agents.losses import select
from harness.lifetime import start_pack

QUICK = "algo.gamma=0.5 algo.hidden_sizes=[32] algo.anneal_lr=true budget.steps=1500 algo.lr=0.01"
REPLAY = "algo.warmup_steps=50 algo.batch_size=32 algo.train_every=1 algo.target_period_updates=1 algo.tau=0.1"
ROLLOUT = "algo.rollout_steps=16 algo.minibatches=1"
SUPPORT = "algo.value_min=-3 algo.value_max=3 algo.atoms=13"
COLD = "algo.temperature=0.003 algo.temperature_lr=0 algo.critic_lr=0.01"
LINES = {
    "dqn": f"algo=dqn {REPLAY}",
    "c51": f"algo=c51 {REPLAY} {SUPPORT}",
    "rainbow": f"algo=rainbow {REPLAY} {SUPPORT} algo.epsilon_start=1",
    "qrdqn": f"algo=qrdqn {REPLAY} algo.quantiles=5",
    "soft_q": f"algo=soft_q {REPLAY} algo.temperature=0.01 algo.random_warmup=true",
    "sac_discrete": f"algo=sac_discrete {REPLAY} {COLD} algo.epsilon_start=1",
    "pqn": f"algo=pqn {ROLLOUT}",
    "ppo": f"algo=ppo {ROLLOUT}",
    "a2c": f"algo=a2c {ROLLOUT}",
    "ppo_continuous": f"algo=ppo {ROLLOUT} algo.entropy_weight=0",
    "sac": f"algo=sac {REPLAY} {COLD}",
    "td3": f"algo=td3 {REPLAY} algo.critic_lr=0.01 algo.exploration_noise=0.3",
    "ddpg": f"algo=ddpg {REPLAY} algo.critic_lr=0.01 algo.exploration_noise=0.3",
}
CONTINUOUS = ("ppo_continuous", "sac", "td3", "ddpg")
OBS = torch.tensor([[[-1.0], [1.0]]])
VALUES = {"ObsReward": [-1, 1], "Discounting": [0.5, 1], "Truncation": [None, 2], "ActionObsReward": [1, 1]}


def greedy_value(learner):
    action = learner.greedy(OBS)
    if hasattr(learner, "critic"):
        return learner.critic(OBS)
    if isinstance(getattr(learner, "critics", None), Critics):
        return learner.critics.frozen(OBS, action)
    q = learner.critics[0] if hasattr(learner, "critics") else learner.q
    values = getattr(q, "noiseless", q)(OBS)
    if values.ndim == 4:
        values = learner.mean(values.softmax(3)) if hasattr(learner, "atoms") else values.mean(3)
    return select(values, action)


@pytest.mark.parametrize("probe", VALUES)
@pytest.mark.parametrize("name", LINES)
def test_it_learns_the_probes_values(name, probe):
    continuous = name in CONTINUOUS
    pack = start_pack(configs(LINES[name], QUICK, f"env=gym env.id=envs:{probe}{'Continuous' * continuous}-v0"))
    pack.advance(0)
    learner = pack._stint.agent.learner
    pack.advance(np.inf)
    for value, expected in zip(greedy_value(learner).flatten().tolist(), VALUES[probe], strict=True):
        assert expected is None or value == pytest.approx(expected, abs=0.15)
    if probe == "ActionObsReward":
        assert learner.greedy(OBS).flatten().tolist() == pytest.approx([-0.5, 0.5] if continuous else [0, 1], abs=0.15)


@pytest.mark.parametrize("name", ["dqn", "c51", "qrdqn", "rainbow", "soft_q", "sac_discrete", "ppo", "a2c", "pqn"])
def test_defaults_balance_cartpole_three_times_as_long_as_chance(name):
    finals = [scores(record).final_return for record in records(f"algo={name} seed=0..1 budget.steps=20_000")]
    assert np.mean(finals) > 90  # Random play scores about 29, weighted by steps.


@pytest.mark.parametrize("name", ["sac", "td3", "ddpg"])
def test_small_networks_swing_the_pendulum_up(name):
    (record,) = records(
        f"algo={name} env=pendulum algo.hidden_sizes=[48,48] algo.batch_size=48 algo.lr=1e-3 algo.n_step=3",
        "budget.steps=14000",
    )
    assert scores(record).final_return > -500  # Random play scores about -1200.
