steps: 10_000
updates: 2_500  # Offline only. As many as DQN makes online in these steps.
