defaults: [network@_here_, _self_]
kind: replay
batch_size: 64
buffer_size: 50_000
warmup_steps: 500
random_warmup: false
train_every: 1  # Transitions between bursts
train_updates: 1  # of this many updates.
target_period_updates: 1
tau: 1.0  # How far the target moves each period.
n_step: 1
prioritized: false
priority_exponent: 0.6
importance_exponent: 0.4
