# @package _global_
# Section 3.3 of Vandergrift et al. (2026): what does tuning cost once its trials are charged?
# The paper argues this by a thought experiment, so tasks, lifetimes and spaces are this project's choice.
sweep:
  algo: dqn,c51,ppo
  env: cartpole,acrobot,mountaincar
  search: none,random
  seed: 0..99
  budget: standard
sizes:
  reduced:
    seed: 0..29
    budget: short
