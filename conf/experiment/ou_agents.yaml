# @package _global_
# Five value-based agents on the Ornstein-Uhlenbeck spread task, as in the jormungandr project's study:
# 64 episodes, judged at the last checkpoint on its 16 held-out paths, and then on 10,000 fresh ones.
sweep:
  env: ou_spread
  family: ou
  algo: dqn,c51,qrdqn,soft_q,sac_discrete
  seed: 0..4
  budget.steps: 2048
  mode: solve
  mode.keep: last
  mode.eval_every: 128
  mode.test_episodes: 10_000
  mode.eval_seeds: [
    70260805, 70270812, 70280819, 70290826, 70300833, 70310840, 70320847, 70330854,
    70340861, 70350868, 70360875, 70370882, 70380889, 70390896, 70400903, 70410910,
  ]
arms:
  clean: {}
  noisy:
    label: ${algo.name}-noisy
    mode.eval_kwargs: {sensor_noise: 0.15}
