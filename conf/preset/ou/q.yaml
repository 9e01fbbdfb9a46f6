# @package algo
origin: The Ornstein-Uhlenbeck spread study of the jormungandr project.
task_tuned: true
activation: silu
gamma: 0.97
lr: 3.0e-4
anneal_lr: false
max_grad_norm: 1.0
batch_size: 32
buffer_size: 8192
warmup_steps: 128
train_every: 1
target_period_updates: 96
n_step: 1
prioritized: true
