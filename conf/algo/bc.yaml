defaults: [base/offline@_here_, _self_]
name: bc
kind: bc
target: harness.agents.bc:BC
origin: The network and optimiser of dqn, and the logit penalty of Fujimoto et al. (2019). Untuned.
logit_penalty: 0.01
