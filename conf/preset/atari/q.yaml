# @package algo
origin: The online DQN of Fujimoto et al. (2019), the same for every game.
hidden_sizes: [512]
lr: 6.25e-5
optimizer_eps: 1.5e-4
anneal_lr: false
max_grad_norm: null
batch_size: 32
buffer_size: 1_000_000
warmup_steps: 20_000
random_warmup: true
train_every: 4
target_period_updates: 8000
n_step: 1
