defaults: [base/q@_here_, base/epsilon@_here_, _self_]
name: c51
kind: c51
target: harness.agents.c51:C51
double: false
atoms: 51
value_min: -100.0  # The widest discounted return that rewards in [-1, 1] allow at gamma 0.99.
value_max: 100.0
