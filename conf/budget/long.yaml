steps: 5_000_000
updates: 1_250_000  # Offline only. As many as DQN makes online in these steps.
