# @package _global_
# What each tuner is charged, beside no tuning and beside fixed settings from the same space, at equal lifetime.
sweep:
  algo: dqn
  env: cartpole,acrobot,mountaincar
  seed: 0..19
  budget: short
arms:
  tuners:
    search: none,random,grid,tpe,halving,bandit
  continue:
    label: dqn-continue
    search: halving
    search.final: continue
  fixed:  # Labelled apart: they stand for what an oracle would pick, and are not charged as a search.
    label: lr=${algo.lr} gamma=${algo.gamma}
    algo.lr: 3e-4,1e-3,3e-3
    algo.gamma: 0.97,0.995
