# @package algo
origin: MinAtar's own DQN (Young and Tian, 2019), the same for every game.
hidden_sizes: [128]
optimizer: centered_rmsprop
lr: 2.5e-4
beta2: 0.95
optimizer_eps: 0.01
anneal_lr: false
max_grad_norm: null
batch_size: 32
buffer_size: 100_000
warmup_steps: 5000
random_warmup: true
train_every: 1
target_period_updates: 1000
n_step: 1
