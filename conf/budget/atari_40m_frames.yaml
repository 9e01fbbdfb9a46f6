steps: 10_000_000  # 40 million frames at 4 a step.
