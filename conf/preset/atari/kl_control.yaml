# @package algo
defaults: [atari/bc@_here_, _self_]
target_period_updates: 8000
