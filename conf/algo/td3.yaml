defaults: [base/control@_here_, _self_]
name: td3
kind: td3
target: harness.agents.td3:TD3
origin: Fujimoto et al. (2018), with CleanRL's networks and a shorter warm-up.
lr: 1.0e-3
critics: 2
policy_delay_updates: 2
exploration_noise: 0.1  # These three are in units of half the action range.
target_noise: 0.2
target_noise_clip: 0.5
