epsilon_start: 1.0
epsilon_end: 0.02
epsilon_decay_share: 0.2  # Of the agent's planned steps,
epsilon_decay_steps: null  # unless this is set.
