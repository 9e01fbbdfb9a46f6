defaults: [base/rollout@_here_, base/epsilon@_here_, _self_]
name: pqn
kind: pqn
target: harness.agents.pqn:PQN
origin: CleanRL's PQN, with shorter rollouts, a higher rate and less exploration, since it has one stream.
hidden_sizes: [120, 84]
layer_norm: true
init: orthogonal
optimizer: radam
lr: 1.0e-3
rollout_steps: 128
anneal_lr: true
max_grad_norm: 10.0
trace_decay: 0.65
epsilon_end: 0.05
space:
  lr: {log: [1.0e-4, 1.0e-2]}
  trace_decay: {linear: [0.5, 0.95]}
