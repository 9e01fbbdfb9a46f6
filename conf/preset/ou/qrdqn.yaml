# @package algo
defaults: [/preset/ou/epsilon@_here_, _self_]
double: true
