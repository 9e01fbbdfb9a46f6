defaults: [base/offline@_here_, _self_]
name: bcq
kind: bcq
target: harness.agents.bcq:BCQ
origin: As for dqn, with the threshold and logit penalty of Fujimoto et al. (2019). Untuned.
threshold: 0.3  # 0 is Double DQN, and 1 is cloning.
logit_penalty: 0.01
n_step: 3
target_period_updates: 100
tau: 1.0
loss: huber  # Or squared.
dueling: false
noise_std: null
space:
  threshold: {linear: [0.0, 0.9]}
