defaults: [replay@_here_, _self_]
hidden_sizes: [256, 256]
lr: 3.0e-4  # The actor's.
critic_lr: 1.0e-3
batch_size: 256
buffer_size: 1_000_000
random_warmup: true
tau: 0.005
space:
  lr: {log: [1.0e-4, 3.0e-3]}
  critic_lr: {log: [1.0e-4, 3.0e-3]}
