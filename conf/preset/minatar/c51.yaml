# @package algo
defaults: [/preset/minatar/dqn@_here_, _self_]
origin: MinAtar's own DQN (Young and Tian, 2019), with Adam. Untuned.
optimizer: adam
beta2: 0.999
optimizer_eps: 3.125e-4
