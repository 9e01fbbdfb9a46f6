name: acrobot
id: Acrobot-v1
kwargs: {}
metric: episode_return
time_limit: 500
reward_clip: null
