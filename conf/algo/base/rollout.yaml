defaults: [network@_here_, _self_]
kind: rollout
rollout_steps: 512  # In each environment.
epochs: 4
minibatches: 4
trace_decay: 0.95  # λ
normalize_obs: false
normalize_reward: false
reward_scale: 1.0
