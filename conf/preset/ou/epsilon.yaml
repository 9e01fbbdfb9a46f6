# @package algo
defaults: [/preset/ou/q@_here_, _self_]
epsilon_start: 0.3
epsilon_end: 0.05
epsilon_decay_share: 1.0
