# @package algo
defaults: [/preset/minatar/pqn@_here_, _self_]
origin: PQN's MinAtar setting with the Nature network. Untuned.
hidden_sizes: [512]
lr: 2.5e-4
