# @package algo
defaults: [/preset/minatar/q@_here_, _self_]
