# @package algo
origin: The Atari settings of Fujimoto et al. (2019), from their code.
hidden_sizes: [512]
batch_size: 32
lr: 6.25e-5
optimizer_eps: 1.5e-4
anneal_lr: false
