# @package algo
origin: CleanRL's PPO with the Nature network and a narrower clip. Untuned.
hidden_sizes: [512]
activation: relu
rollout_steps: 1024
clip: 0.1
value_clip: 0.1
