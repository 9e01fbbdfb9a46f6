# @package algo
defaults: [/preset/atari/q@_here_, _self_]
epsilon_end: 0.01
epsilon_decay_steps: 1_000_000
