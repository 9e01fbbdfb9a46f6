# @package algo
defaults: [/preset/atari/q@_here_, _self_]
