defaults: [base/q@_here_, base/epsilon@_here_, _self_]
name: qrdqn
kind: qrdqn
target: harness.agents.qrdqn:QRDQN
double: false
quantiles: 25
