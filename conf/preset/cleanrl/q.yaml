# @package algo
origin: CleanRL's setting for classic control.
hidden_sizes: [120, 84]
lr: 2.5e-4
anneal_lr: false
max_grad_norm: null
batch_size: 128
buffer_size: 10_000
warmup_steps: 10_000
train_every: 10
target_period_updates: 50
n_step: 1
epsilon_end: 0.05
epsilon_decay_share: 0.5
