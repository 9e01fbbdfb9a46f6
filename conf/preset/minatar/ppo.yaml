# @package algo
origin: CleanRL's PPO with MinAtar's network. Untuned.
hidden_sizes: [128]
activation: relu
rollout_steps: 1024
minibatches: 8
