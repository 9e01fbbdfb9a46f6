name: ou_spread
id: harness/OUSpread-v0
kwargs:
  sensor_noise: 0.0  # The standard deviation of noise on the observed spread and its change.
metric: episode_return
time_limit: null  # It terminates after 32 steps.
reward_clip: null
