name: mountaincar
id: MountainCar-v0
kwargs: {}
metric: episode_return
time_limit: 200
reward_clip: null
