defaults: [base/offline@_here_, _self_]
name: rem
kind: rem
target: harness.agents.rem:REM
origin: As for dqn, with as many heads as qrdqn has quantiles. Untuned.
heads: 25
n_step: 3
target_period_updates: 100
tau: 1.0
dueling: false
noise_std: null
