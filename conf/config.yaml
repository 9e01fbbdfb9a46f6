defaults:
  - _self_
  - algo: dqn
  - family: vector  # Chosen by the environment.
  - env: cartpole
  - optional preset: ${family}/${algo}
  - budget: short
  - mode: proxy
  - search: none

seed: 0
label: null  # Declares a separate algorithm, such as an ablation, with a row of its own.
device: cpu
