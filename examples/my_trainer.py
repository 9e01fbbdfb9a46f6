"""A trainer that owns its loop: Stable-Baselines3's PPO, unmodified, with its tuning charged.

From the folder that holds this file, after `pip install stable-baselines3`:

    harness check --config-dir conf algo=sb3_ppo
    harness run --config-dir conf algo=sb3_ppo search=random budget.steps=30000
"""

from stable_baselines3 import PPO


class SB3PPO:
    def __init__(self, config, env, seed):
        self.model = PPO(
            "MlpPolicy",
            env,
            learning_rate=config.lr,
            gamma=config.gamma,
            n_steps=config.rollout_steps,
            seed=seed,
            device=config.device,
        )

    def train(self, steps):
        self.model.learn(steps)  # It would round up to whole rollouts, but is stopped at the exact step.

    def policy(self):  # Optional: only evaluation needs it.
        network = self.model.policy
        return lambda obs: network.predict(obs, deterministic=True)[0]
