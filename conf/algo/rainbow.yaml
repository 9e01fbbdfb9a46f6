defaults: [c51, _self_]
name: rainbow
origin: Options from Hessel et al. (2018); the rest as for c51.
double: true
dueling: true
noise_std: 0.5
n_step: 3
prioritized: true
priority_exponent: 0.5
epsilon_start: 0.0
epsilon_end: 0.0
