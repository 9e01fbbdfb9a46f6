defaults: [base/q@_here_, base/epsilon@_here_, _self_]
name: sac_discrete
kind: sac_discrete
target: harness.agents.sac_discrete:DiscreteSAC
origin: Rates and temperature from the Ornstein-Uhlenbeck spread study; the rest as for dqn, with a layer norm picked on CartPole.
lr: 3.0e-4
critic_lr: 1.0e-3
layer_norm: true  # Without it, values and the temperature can drive each other up without end.
target_period_updates: 1
tau: 0.02
temperature: 0.2
temperature_lr: 3.0e-4
target_entropy_scale: 0.3  # Times ln(actions). The paper's 0.98 holds the policy close to uniform.
epsilon_start: 0.0
epsilon_end: 0.0
