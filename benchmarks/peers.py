"""Steps a second of Stable-Baselines3 or rejax on one of our configs: `python peers.py PEER CONFIG_JSON SEEDS`.

Sizes, update schedules and clipping come from the config, so the work is the same. Compiling and warm-up are left out.
"""

import json
import sys
import time
from types import SimpleNamespace

SECONDS = 0.8


def steady(advance):
    """The fastest of three stretches. `advance` trains a little more, and gives the steps taken in all."""
    steps, rates = advance(), []
    for _ in range(3):
        before, start = steps, time.perf_counter()
        while time.perf_counter() < start + SECONDS:
            steps = advance()
        rates.append((steps - before) / (time.perf_counter() - start))
    return max(rates)


def rejax_rate(algo, env, num_envs, seeds):
    import jax
    import rejax

    common = {"env": env["id"], "num_envs": num_envs, "max_grad_norm": algo.max_grad_norm or float("inf")}
    if algo.kind in ("ppo", "pqn"):
        common |= {"num_steps": algo.rollout_steps, "num_epochs": algo.epochs, "num_minibatches": algo.minibatches}
    else:
        common |= {"batch_size": algo.batch_size, "buffer_size": algo.buffer_size, "fill_buffer": 0}
    if algo.kind == "dqn":
        common |= {"ddqn": False, "target_update_freq": algo.target_period_updates, "polyak": 0.0}
    trainer = getattr(rejax, algo.kind.removesuffix("_discrete").upper()).create(**common)
    # Not all of its algorithms take sizes as an argument. PQN's activation, which includes the layer norm, stays.
    shape = {"hidden_layer_sizes": tuple(algo.hidden_sizes)}
    shape |= {} if algo.kind == "pqn" else {"activation": getattr(jax.nn, algo.activation)}
    names = [name for name in ("agent", "actor", "critic") if hasattr(trainer, name)]
    trainer = trainer.replace(**{name: getattr(trainer, name).clone(**shape) for name in names})
    iterations = 2 if algo.kind in ("ppo", "pqn") else max(4_000_000 // (max(algo.hidden_sizes) ** 2 * seeds), 10)

    def train(state):
        return jax.lax.fori_loop(0, iterations, lambda _, state: trainer.train_iteration(state), state)

    keys = jax.random.split(jax.random.PRNGKey(0), seeds)
    state = jax.jit(jax.vmap(trainer.init_state))(keys) if seeds > 1 else jax.jit(trainer.init_state)(keys[0])
    state = jax.tree.map(lambda leaf: leaf.astype(leaf.dtype), state)  # Weakly typed, it would compile twice.
    train = jax.jit(jax.vmap(train) if seeds > 1 else train)

    def advance():
        nonlocal state
        state = train(state)
        return int(state.global_step.sum())

    return steady(advance)


def sb3_rate(algo, env):
    import stable_baselines3 as sb3
    import torch

    torch.set_num_threads(1)
    activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[algo.activation]
    policy = {"net_arch": algo.hidden_sizes, "activation_fn": activation}
    policy |= {"optimizer_kwargs": {"fused": True}} if algo.optimizer == "adam" else {}
    if algo.name == "a2c":
        options, chunk = {"n_steps": algo.rollout_steps}, algo.rollout_steps
    elif algo.name == "ppo":
        batch = algo.rollout_steps // algo.minibatches
        options, chunk = (
            {"n_steps": algo.rollout_steps, "n_epochs": algo.epochs, "batch_size": batch},
            algo.rollout_steps,
        )
    else:
        options = {"batch_size": algo.batch_size, "buffer_size": algo.buffer_size, "train_freq": algo.train_every}
        options, chunk = options | {"learning_starts": 0}, 100
    if algo.name == "dqn":
        options |= {"target_update_interval": algo.target_period_updates * algo.train_every}
    kind, made, extractor = _sb3_env(env, algo)
    model = getattr(sb3, algo.name.upper())(kind, made, policy_kwargs=policy | extractor, device="cpu", **options)
    return steady(lambda: model.learn(chunk, reset_num_timesteps=False).num_timesteps)


def _sb3_env(env, algo):
    """The policy's name, the environment, and what the policy needs to have our convolutions."""
    import gymnasium
    from stable_baselines3.common import env_util, torch_layers, vec_env
    from torch import nn

    if env["id"] == "ALE":
        import ale_py

        gymnasium.register_envs(ale_py)
        game = env_util.make_atari_env(f"{env['game'].title()}NoFrameskip-v4")
        return "CnnPolicy", vec_env.VecFrameStack(game, 4), {"net_arch": []}  # Its extractor has the dense layer.
    if env["id"] == "MinAtar":
        from minatar.gym import BaseEnv

        class Convolution(torch_layers.BaseFeaturesExtractor):
            def __init__(self, space):
                super().__init__(space, 16 * 8 * 8)
                self.conv = nn.Conv2d(space.shape[2], 16, 3)

            def forward(self, obs):
                return self.conv(obs.movedim(3, 1)).relu().flatten(1)

        return "MlpPolicy", BaseEnv(env["game"]), {"features_extractor_class": Convolution}
    made = env_util.make_vec_env(env["id"])
    return "MlpPolicy", vec_env.VecNormalize(made) if getattr(algo, "normalize_obs", False) else made, {}


if __name__ == "__main__":
    peer, config, seeds = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
    algo, env = SimpleNamespace(**config["algo"]), config["env"]
    print(rejax_rate(algo, env, config["mode"]["num_envs"], seeds) if peer == "rejax" else sb3_rate(algo, env))
