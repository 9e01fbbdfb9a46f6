# @package algo
defaults: [/preset/atari/q@_here_, _self_]
critic_lr: 6.25e-5
tau: 1.0
layer_norm: false
