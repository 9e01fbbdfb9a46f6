steps: 100_000  # 400,000 frames at 4 a step: two hours of play.
