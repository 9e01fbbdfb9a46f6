name: wandb
mode: auto  # Online when logged in, otherwise offline. Or online, or offline.
project: null  # null: WANDB_PROJECT, or else rl-harness.
entity: null  # null: your default.
tags: []
timeout_seconds: 20  # After this long without an answer from the server, runs are kept offline.
