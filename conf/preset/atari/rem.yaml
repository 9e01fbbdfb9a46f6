# @package algo
defaults: [atari/bc@_here_, _self_]
target_period_updates: 8000
n_step: 1
heads: 200  # As in Agarwal et al. (2020).
