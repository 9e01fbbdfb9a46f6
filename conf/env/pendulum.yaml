name: pendulum
id: Pendulum-v1
kwargs: {}
metric: episode_return
time_limit: 200
reward_clip: null
