# The protocol of Fujimoto et al. (2019): train a DQN, freeze it, and record it with noise. Each seed has its own.
defaults:
  - /algo@behaviour: dqn
  - optional /preset@behaviour: ${family}/dqn
  - _self_

name: collect
behaviour_steps: ${budget.steps}  # How long the DQN learns. 0 records an untrained one.
size: ${budget.steps}  # Transitions.
noisy_share: 0.8  # Of the episodes,
noisy_epsilon: 0.2  # in which an action is random with this chance.
quiet_epsilon: 0.001  # In the others.
greedy_episodes: 10  # Measure the DQN without noise.
compare_online: false  # Declare that results may be ranked with online runs of `size` steps.
