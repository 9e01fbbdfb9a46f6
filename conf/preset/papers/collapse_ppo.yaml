# @package algo
origin: The standard PPO of Dohare et al.'s loss-of-plasticity code.
hidden_sizes: [256, 256]
activation: relu
init: lecun
lr: 1.0e-4
anneal_lr: false
optimizer_eps: 1.0e-8
max_grad_norm: null
rollout_steps: 2048
minibatches: 16
epochs: 10
value_clip: null
value_weight: 1.0
entropy_weight: 0.0
normalize_advantage: rollout
