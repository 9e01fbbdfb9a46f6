# @package _global_
# Figure 3 of Vandergrift et al. (2026): PPO on MountainCar, with and without starts in chosen states.
# The schedule is the paper's. PPO's settings, one environment and the number of seeds are stand-ins.
sweep:
  algo: ppo
  preset: papers/resets_ppo
  env: mountaincar
  mode: solve
  budget.steps: 4_000_000
  seed: 0..29
arms:
  plain: {label: ppo}
  resets:
    label: ppo-resets
    mode.resets: &resets {low: [0.2, -0.04], high: [0.8, 0.04], every: 500, until: 2_000_000}
  raw: {label: ppo-raw, algo.normalize_obs: false, algo.normalize_reward: false}
  raw_resets: {label: ppo-raw-resets, algo.normalize_obs: false, algo.normalize_reward: false, mode.resets: *resets}
sizes:
  reduced:
    seed: 0..9
