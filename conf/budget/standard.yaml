steps: 500_000
updates: 125_000  # Offline only. As many as DQN makes online in these steps.
