defaults: [base/q@_here_, _self_]
name: soft_q
kind: soft_q
target: harness.agents.soft_q:SoftQ
origin: As for dqn. The temperature is an untuned guess.
temperature: 0.1  # In reward units.
loss: huber
space:
  temperature: {log: [0.01, 1.0]}
