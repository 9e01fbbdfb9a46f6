# @package algo
origin: The network, batch, rate and target period of Young and Tian (2019), with Adam. Untuned.
hidden_sizes: [128]
batch_size: 32
lr: 2.5e-4
anneal_lr: false
