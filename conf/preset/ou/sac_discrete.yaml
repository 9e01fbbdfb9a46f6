# @package algo
defaults: [/preset/ou/epsilon@_here_, _self_]
critic_lr: 3.0e-4
target_period_updates: 1
target_entropy_scale: 0.98
layer_norm: false
