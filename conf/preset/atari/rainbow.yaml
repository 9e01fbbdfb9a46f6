# @package algo
defaults: [/preset/atari/c51@_here_, _self_]
epsilon_end: 0.0
n_step: 3
