defaults: [ppo, _self_]
name: a2c
origin: Stable-Baselines3's A2C, with 32 steps a rollout in place of 5.
rollout_steps: 32
epochs: 1
minibatches: 1
trace_decay: 1.0
optimizer: rmsprop
beta2: 0.99
lr: 7.0e-4
anneal_lr: false
clip: null
value_clip: null
normalize_advantage: none
value_weight: 0.5
entropy_weight: 0.0
