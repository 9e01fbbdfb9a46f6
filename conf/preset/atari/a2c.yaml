# @package algo
hidden_sizes: [512]
activation: relu
entropy_weight: 0.01
