steps: 500_000
