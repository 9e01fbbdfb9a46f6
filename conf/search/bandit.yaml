name: bandit
space: null  # null: the real-valued part of algo.space.
points: 3  # Taken from each range, ends included.
period_steps: null  # Between choices; null is a fiftieth of the budget.
