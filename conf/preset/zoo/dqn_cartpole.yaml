# @package algo
origin: RL Baselines3 Zoo's setting for CartPole.
task_tuned: true
hidden_sizes: [256, 256]
lr: 2.3e-3
anneal_lr: false
buffer_size: 100_000
warmup_steps: 1000
random_warmup: true
train_every: 256
train_updates: 128
target_period_updates: 128  # The Zoo's 10 steps hold the target still through each burst.
n_step: 1
epsilon_end: 0.04
epsilon_decay_share: 0.16
