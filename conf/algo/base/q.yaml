defaults: [replay@_here_, _self_]
origin: One setting for all vector tasks, from common practice. Checked on CartPole and Acrobot, not tuned.
train_every: 4
target_period_updates: 100
n_step: 3
anneal_lr: true
max_grad_norm: 10.0
dueling: false
noise_std: null  # A number turns on noisy layers.
space:
  lr: {log: [1.0e-4, 1.0e-2]}
  gamma: {linear: [0.95, 0.995]}
