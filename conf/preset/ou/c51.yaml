# @package algo
defaults: [/preset/ou/epsilon@_here_, _self_]
activation: relu
value_min: -12.0
value_max: 12.0
