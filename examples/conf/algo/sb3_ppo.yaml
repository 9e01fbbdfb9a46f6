defaults: [base/trainer@_here_, _self_]
name: sb3_ppo
target: my_trainer:SB3PPO
origin: Stable-Baselines3's defaults, with a quarter of its rollout so that short trials learn something.
lr: 3.0e-4
gamma: 0.99
rollout_steps: 512
space:
  lr: {log: [1.0e-4, 3.0e-3]}
