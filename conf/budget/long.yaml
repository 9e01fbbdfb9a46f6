steps: 5_000_000
