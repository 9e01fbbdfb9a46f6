defaults:
  - override /family@_global_.family: mujoco

name: hopper
id: Hopper-v5
kwargs: {}
metric: episode_return
time_limit: 1000
reward_clip: null
