# @package algo
hidden_sizes: [128]
activation: relu
entropy_weight: 0.01
