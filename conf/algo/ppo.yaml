defaults: [base/rollout@_here_, _self_]
name: ppo
kind: ppo
target: harness.agents.ppo:PPO
origin: CleanRL's PPO, with its 4 x 128 transitions taken from one environment.
activation: tanh
init: orthogonal
lr: 2.5e-4
anneal_lr: true
optimizer_eps: 1.0e-5
max_grad_norm: 0.5
clip: 0.2  # null turns each clip off.
value_clip: 0.2
normalize_advantage: minibatch  # Or rollout, none.
value_weight: 0.25  # On the squared error: CleanRL's 0.5 on half of it.
entropy_weight: 0.01
initial_log_std: 0.0
space:
  lr: {log: [1.0e-4, 1.0e-2]}
  trace_decay: {linear: [0.8, 1.0]}
