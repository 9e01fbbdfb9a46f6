# @package algo
origin: CleanRL's setting for classic control, which has four environments.
rollout_steps: 128
