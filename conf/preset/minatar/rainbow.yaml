# @package algo
defaults: [/preset/minatar/c51@_here_, _self_]
epsilon_end: 0.0
n_step: 3
