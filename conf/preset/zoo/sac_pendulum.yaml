# @package algo
origin: RL Baselines3 Zoo's setting for Pendulum.
task_tuned: true
lr: 1.0e-3
warmup_steps: 100
