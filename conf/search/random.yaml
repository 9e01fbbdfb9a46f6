name: random
trials: 4
trial_steps: null  # null: `share` of the lifetime, divided among the trials.
share: 0.4
space: null  # null: the algorithm's own, algo.space.
final: fresh  # Or continue, on the winner's weights.
envs: null  # Tune on these environments, not on `env`.
