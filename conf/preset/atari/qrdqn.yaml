# @package algo
defaults: [/preset/atari/dqn@_here_, _self_]
quantiles: 50
