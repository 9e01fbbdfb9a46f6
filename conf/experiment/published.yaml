# @package _global_
# Each algorithm at a published setting, to set its score beside the published one (docs/algorithms.md).
# MinAtar's DQN is the `dqn` arm of experiment=eval_gap.
sweep:
  seed: 0..9
arms:
  replay: {algo: "dqn,c51", family: cleanrl, env: "cartpole,acrobot", budget: standard}
  # CleanRL runs these on four environments, which only solve mode allows.
  rollout: {algo: "ppo,pqn", family: cleanrl, env: "cartpole,acrobot", budget: standard, mode: solve, mode.num_envs: 4}
  sac: {algo: sac, preset: zoo/sac_pendulum, env: pendulum, budget.steps: 20_000, mode: solve, mode.keep: last}
  td3: {algo: td3, preset: zoo/td3_pendulum, env: pendulum, budget.steps: 20_000, mode: solve, mode.keep: last}
  halfcheetah: {algo: ppo, env: halfcheetah, budget.steps: 1_000_000, seed: 0..2}
