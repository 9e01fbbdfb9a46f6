# @package algo
defaults: [/preset/atari/dqn@_here_, _self_]
value_min: -10.0
value_max: 10.0
