defaults: [random, _self_]
name: grid
trials: null  # As many as the grid has points.
points: 2  # Taken from each range, ends included. Lists are used whole.
