# @package algo
defaults: [minatar/bc@_here_, _self_]
target_period_updates: 1000
