# @package algo
origin: CleanRL's setting for classic control, which has four environments.
lr: 2.5e-4
rollout_steps: 128
epsilon_decay_share: 0.5
