defaults: [base/offline@_here_, _self_]
name: kl_control
kind: kl_control
target: harness.agents.kl_control:KLControl
origin: As for dqn, with the weight and masks that the code of Jaques et al. (2019) recommends. Untuned.
kl_weight: 0.5  # In reward units.
masks: 5  # The target is the lowest under this many dropout masks.
dropout: 0.2
max_grad_norm: 1.0
logit_penalty: 0.01
target_period_updates: 100
tau: 1.0
space:
  kl_weight: {log: [0.05, 2.0]}
