# @package _global_
# Figure 2 of Vandergrift et al. (2026): PQN on Asterix with 128 environments, and with one.
# The paper ran gymnax's Asterix, which these settings of MinAtar's own come closest to.
sweep:
  algo: pqn
  env: minatar
  env.game: asterix
  env.sticky_actions: 0.0
  env.full_action_set: false
  env.time_limit: 1000
  mode: solve
  budget.steps: 5_000_000
  seed: 0..29
arms:
  parallel: {label: pqn-32, mode.num_envs: 128, algo.rollout_steps: 32}
  short: {label: pqn-32-alone, algo.rollout_steps: 32}  # One sample a minibatch: 128 times the updates.
  long: {label: pqn-4096-alone, algo.rollout_steps: 4096}
sizes:
  reduced:
    budget.steps: 1_000_000
    seed: 0..2
