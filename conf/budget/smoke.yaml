steps: 10_000
