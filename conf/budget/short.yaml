steps: 100_000
