steps: 100_000
updates: 25_000  # Offline only. As many as DQN makes online in these steps.
