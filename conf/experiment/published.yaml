# @package _global_
# Each algorithm at a published setting, to set its score beside the published one (docs/algorithms.md).
# MinAtar's DQN is the `dqn` arm of experiment=eval_gap.
sweep:
  seed: 0..9
arms:
  dqn: {algo: dqn, preset: cleanrl/dqn, env: "cartpole,acrobot", budget: standard}
  c51: {algo: c51, preset: cleanrl/c51, env: "cartpole,acrobot", budget: standard}
  four_envs:  # CleanRL runs these on four environments, which only solve mode allows.
    algo: ppo,pqn
    env: cartpole,acrobot
    budget: standard
    mode: solve
    mode.num_envs: 4
    algo.rollout_steps: 128
  sac: {algo: sac, preset: zoo/sac_pendulum, env: pendulum, budget.steps: 20_000, mode: solve, mode.keep: last}
  td3: {algo: td3, preset: zoo/td3_pendulum, env: pendulum, budget.steps: 20_000, mode: solve, mode.keep: last}
  halfcheetah: {algo: ppo, env: halfcheetah, budget.steps: 1_000_000, seed: 0..2}
