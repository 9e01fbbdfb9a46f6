defaults: [base/rollout@_here_, base/epsilon@_here_, _self_]
name: pqn
kind: pqn
target: harness.agents.pqn:PQN
origin: CleanRL's PQN, with its 4 x 128 transitions taken from one environment.
hidden_sizes: [120, 84]
layer_norm: true
init: orthogonal
optimizer: radam
lr: 2.5e-4
anneal_lr: true
max_grad_norm: 10.0
trace_decay: 0.65
epsilon_end: 0.05
epsilon_decay_share: 0.5
space:
  lr: {log: [1.0e-4, 1.0e-2]}
  trace_decay: {linear: [0.5, 0.95]}
