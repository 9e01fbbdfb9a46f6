# @package algo
origin: PQN's own MinAtar setting (Gallici et al., 2025), with its 128 x 32 transitions taken from one environment.
hidden_sizes: [128]
init: he
lr: 5.0e-4
rollout_steps: 4096
minibatches: 32
epochs: 2
epsilon_decay_share: 0.1
