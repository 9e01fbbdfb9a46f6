defaults: [base/q@_here_, base/epsilon@_here_, _self_]
name: dqn
kind: dqn
target: harness.agents.dqn:DQN
double: false
loss: huber  # Or squared.
