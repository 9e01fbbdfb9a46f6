defaults: [random, _self_]
name: tpe
trials: 8
