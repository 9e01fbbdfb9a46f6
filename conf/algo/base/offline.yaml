defaults: [network@_here_, _self_]
batch_size: 64
n_step: 1
anneal_lr: true
max_grad_norm: 10.0
space:
  lr: {log: [1.0e-4, 1.0e-2]}
