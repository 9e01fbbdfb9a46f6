defaults:
  - _self_
  - algo: dqn
  - data: none  # Before `family`, which its options read.
  - family: vector  # Chosen by the environment.
  - env: cartpole
  - optional preset: ${family}/${algo}
  - budget: short
  - mode: proxy
  - search: none
  - launcher: local
  - tracker: wandb
  - experiment: null

seed: 0
label: null  # Declares a separate algorithm, such as an ablation, with a row of its own.
device: cpu
study: null  # A folder. null: one under studies/, named after the sweep and the code.
dry_run: false  # Print the plan and stop.
mix_code: false  # Add to a study whose runs were made by other code.
