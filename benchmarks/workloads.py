"""What `speed.py` times. Steps are for each seed, and sized to take a few seconds on a recent core."""

from typing import NamedTuple


class Workload(NamedTuple):
    name: str
    overrides: str
    steps: dict[int, int]  # By number of seeds.
    peers: tuple[str, ...] = ()


BOTH, REJAX, SB3 = ("rejax", "sb3"), ("rejax",), ("sb3",)
EVERY_STEP = "algo.train_every=1 algo.n_step=1 algo.buffer_size=10000 algo.warmup_steps=100"
DQN = f"algo=dqn {EVERY_STEP} algo.max_grad_norm=null"
PPO = "algo=ppo algo.rollout_steps=2048 algo.epochs=10 algo.minibatches=32"
PQN = "algo=pqn algo.hidden_sizes=[64,64]"
SOLVE = "mode=solve mode.eval_every=1e9 mode.eval_episodes=1 mode.test_episodes=1"
PENDULUM = "env=pendulum algo.buffer_size=10000 algo.warmup_steps=100"
IMAGES = "algo=dqn algo.optimizer=adam algo.buffer_size=10000 algo.warmup_steps=100"

WORKLOADS = [
    Workload("DQN, CartPole, 2×64, batch 64", DQN, {1: 120_000, 5: 50_000, 32: 10_000}, BOTH),
    Workload(
        "DQN, Acrobot, 3×100, batch 48",
        f"{DQN} env=acrobot algo.hidden_sizes=[100,100,100] algo.batch_size=48",
        {1: 60_000, 32: 3000},
        BOTH,
    ),
    Workload(
        "DQN, MountainCar, 2×256, batch 128",
        f"{DQN} env=mountaincar algo.hidden_sizes=[256,256] algo.batch_size=128",
        {32: 400},
        BOTH,
    ),
    Workload("PPO, CartPole, 2×64, one environment", PPO, {1: 307_200, 5: 163_840, 32: 30_720}, BOTH),
    Workload(
        "PPO, Pendulum, 2×100, 5 epochs of 8 × 125",
        "algo=ppo env=pendulum algo.hidden_sizes=[100,100] algo.rollout_steps=1000 algo.epochs=5 algo.minibatches=8",
        {1: 200_000, 32: 25_000},
        BOTH,
    ),
    Workload("PQN, CartPole, 2×64, one environment", PQN, {32: 64_000}, REJAX),
    Workload("PQN, CartPole, 2×64, 16 environments", f"{PQN} {SOLVE} mode.num_envs=16", {32: 102_400}, REJAX),
    Workload("SAC, Pendulum, 2×256, batch 256", f"algo=sac {PENDULUM}", {5: 500}, BOTH),
    Workload(
        "SAC, Pendulum, 2×200, batch 100",
        f"algo=sac {PENDULUM} algo.hidden_sizes=[200,200] algo.batch_size=100",
        {5: 1400},
        BOTH,
    ),
    Workload("TD3, Pendulum, 2×256, batch 256", f"algo=td3 {PENDULUM}", {5: 700}, BOTH),
    Workload("DDPG, Pendulum, 2×256, batch 256", f"algo=ddpg {PENDULUM}", {5: 700}, SB3),
    Workload("DQN, MinAtar Breakout", f"{IMAGES} env=minatar", {5: 4000}, SB3),
    Workload("PPO, HalfCheetah", "algo=ppo env=halfcheetah", {5: 24_576}, SB3),
    Workload("DQN, Atari Pong", f"{IMAGES} env=atari", {1: 2000}, SB3),
    Workload("C51, CartPole", f"algo=c51 {EVERY_STEP}", {32: 3000}),
    Workload("QR-DQN, CartPole", f"algo=qrdqn {EVERY_STEP}", {32: 3000}),
    Workload("Rainbow, CartPole", f"algo=rainbow {EVERY_STEP}", {32: 1400}),
    Workload("Soft-Q, CartPole", f"algo=soft_q {EVERY_STEP}", {32: 8000}),
    Workload("Discrete SAC, CartPole", f"algo=sac_discrete {EVERY_STEP} algo.layer_norm=false", {32: 2800}, REJAX),
    Workload("A2C, CartPole", "algo=a2c", {32: 96_000}, SB3),
    Workload("Sarsa(λ), Acrobot", "algo=sarsa_lambda env=acrobot", {32: 80_000}),
    Workload("The example learner, CartPole", f"--config-dir examples/conf algo=munchausen {EVERY_STEP}", {32: 8000}),
]

# Pairs of commands that take the same steps: a name, the cores that the second may use, and the overrides of each.
PAIRS = [
    ("Two workers against one", 2, f"{DQN} seed=0..31", f"{DQN} seed=0..31", 30_000),
    ("Random search against none", 1, f"{DQN} seed=0..31", f"{DQN} seed=0..31 search=random", 30_000),
]
