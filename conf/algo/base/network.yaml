task_tuned: false
gamma: 0.99
hidden_sizes: [64, 64]
conv: null  # [[filters, kernel, stride], ...]; null picks MinAtar's or Nature's stack by the image's size.
activation: relu  # Or tanh, silu.
layer_norm: false
init: torch  # Or orthogonal, he, lecun.
optimizer: adam  # Or radam, rmsprop, centered_rmsprop, which smooth with beta2.
lr: 1.0e-3
anneal_lr: false  # Linearly to 0 over the agent's planned steps.
beta1: 0.9
beta2: 0.999
optimizer_eps: 1.0e-8
weight_decay: 0.0
max_grad_norm: null
