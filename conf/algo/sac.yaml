defaults: [base/control@_here_, _self_]
name: sac
kind: sac
target: harness.agents.sac:SAC
origin: CleanRL's SAC, with a shorter warm-up and one actor update a step.
temperature: 1.0
temperature_lr: 1.0e-3
target_entropy_scale: 1.0  # Times minus the action size.
