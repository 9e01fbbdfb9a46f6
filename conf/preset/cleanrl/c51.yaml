# @package algo
defaults: [/preset/cleanrl/q@_here_, _self_]
atoms: 101
optimizer_eps: 7.8125e-5  # 0.01 / 128
