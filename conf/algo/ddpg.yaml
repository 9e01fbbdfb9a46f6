defaults: [td3, _self_]
name: ddpg
origin: td3 without its three additions.
critics: 1
policy_delay_updates: 1
target_noise: 0.0
