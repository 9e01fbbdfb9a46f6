# @package algo
defaults: [/preset/cleanrl/q@_here_, _self_]
loss: squared
