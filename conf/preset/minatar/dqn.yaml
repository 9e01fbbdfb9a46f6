# @package algo
defaults: [/preset/minatar/q@_here_, _self_]
epsilon_end: 0.1
epsilon_decay_steps: 105_000  # The original's 100,000 begin after the warm-up.
