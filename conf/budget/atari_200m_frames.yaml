steps: 50_000_000  # 200 million frames at 4 a step.
