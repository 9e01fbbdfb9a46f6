defaults: [base/epsilon@_here_, base/grid@_here_, _self_]
name: sarsa_lambda
kind: sarsa_lambda
target: harness.agents.sarsa_lambda:SarsaLambda
origin: One setting for all vector tasks, picked from a few tried on MountainCar, CartPole and Acrobot together.
lr: 0.4  # Shared out among the tilings.
gamma: 0.99
trace_decay: 0.9  # λ
trace_steps: 256  # Traces are dropped at this age, or once below 0.001.
initial_value: 0.0
epsilon_start: 0.1
epsilon_end: 0.0
epsilon_decay_share: 0.5
tilings: 8
tiles: 6  # Along each dimension.
table_size: 16_384  # Tiles stored for each tiling. More than this are hashed.
space:
  lr: {log: [0.05, 1.0]}
  trace_decay: {linear: [0.6, 0.97]}
