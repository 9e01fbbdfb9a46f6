defaults: [base/replay@_here_, base/epsilon@_here_, _self_]
name: munchausen
target: my_learner:Munchausen
origin: The paper's temperature and bonus scale. The rest are untuned guesses.
temperature: 0.03
bonus_scale: 0.9
target_period_updates: 100
train_every: 2
space:
  lr: {log: [1.0e-4, 1.0e-2]}
  temperature: {log: [0.01, 0.3]}
