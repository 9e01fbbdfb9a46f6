defaults: [base/single@_here_, _self_]
name: q_table
target: my_agent:QTable
origin: Untuned guesses.
global_rngs: false  # It draws from `rng` alone, so its runs can share a pack.
lr: 0.1
gamma: 0.99
epsilon: 0.1
space:
  lr: {log: [0.01, 1.0]}
  epsilon: {log: [0.01, 0.3]}
