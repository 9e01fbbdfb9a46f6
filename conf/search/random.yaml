name: random
trials: 4
space: null  # null: the algorithm's own, algo.space.
trial_steps: null  # null: `share` of the lifetime, divided among the trials.
share: 0.4
final: fresh  # Or continue, on the winner's weights.
