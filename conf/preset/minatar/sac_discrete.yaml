# @package algo
defaults: [/preset/minatar/c51@_here_, _self_]
epsilon_end: 0.0
target_period_updates: 1
critic_lr: 2.5e-4
layer_norm: false
