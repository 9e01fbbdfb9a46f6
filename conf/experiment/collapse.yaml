# @package _global_
# Figure 1 of Vandergrift et al. (2026): PPO's online return collapses, while its best saved policy stays good.
# Stand-ins: Ant, since the figure names no task, and the settings of Dohare et al.'s later code.
sweep:
  algo: ppo
  preset: papers/collapse_ppo
  env: ant
  mode: solve
  mode.eval_every: 250_000
  mode.eval_episodes: 5
  budget.steps: 50_000_000
  seed: 0..19
sizes:
  reduced:
    budget.steps: 10_000_000
    seed: 0..1
