# @package _global_
# Figure 4 of Vandergrift et al. (2026): the return earned while learning, against that of evaluation rollouts.
# Stand-ins: MinAtar's own DQN and Breakout (the paper ran gymnax's), CleanRL's SAC, and how often to evaluate.
sweep:
  mode: solve
arms:
  dqn: {algo: dqn, env: minatar, budget.steps: 4_000_000, seed: 0..49, mode.eval_episodes: 30, mode.eval_every: 50_000}
  sac: {algo: sac, env: halfcheetah, budget.steps: 5_000_000, seed: 0..29, mode.eval_episodes: 5, mode.eval_every: 50_000}
sizes:
  reduced:
    seed: 0..2
    arms:
      dqn: {budget.steps: 1_000_000}
      sac: {budget.steps: 100_000, mode.eval_every: 10_000}
