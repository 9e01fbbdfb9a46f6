# @package _global_
# The batch benchmark of Fujimoto et al. (2019) on small tasks. batch_rl_atari has their own setting.
# A DQN learns for budget.steps and is recorded for as many. Online DQN gets that many too.
sweep:
  env: cartpole,minatar
  family: vector  # One untuned setting for both tasks.
  seed: 0..9
  mode: solve
  mode.keep: last  # The paper chooses no checkpoint.
  budget.steps: 1_000_000
  budget.updates: 1_000_000
  algo.batch_size: 32
arms:
  offline:
    algo: bcq,dqn,qrdqn,rem,kl_control,bc
    algo.n_step: 1
    data: collect
    data.behaviour.batch_size: 32
    data.greedy_episodes: 30
    data.compare_online: true
  online:
    algo: dqn
sizes:
  reduced:
    seed: 0..4
    budget.steps: 150_000
    budget.updates: 40_000
