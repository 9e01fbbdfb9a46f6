# @package algo
origin: CleanRL's continuous PPO, the same for every task.
lr: 3.0e-4
rollout_steps: 2048
minibatches: 32
epochs: 10
entropy_weight: 0.0
normalize_obs: true
normalize_reward: true
