defaults:
  - override /family@_global_.family: mujoco

name: halfcheetah
id: HalfCheetah-v5
kwargs: {}
metric: episode_return
time_limit: 1000
reward_clip: null
