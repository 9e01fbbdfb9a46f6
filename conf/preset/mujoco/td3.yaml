# @package algo
origin: CleanRL's TD3.
lr: 3.0e-4
critic_lr: 3.0e-4
warmup_steps: 25_000
