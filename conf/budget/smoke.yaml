steps: 3_000
