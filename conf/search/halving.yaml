defaults: [random, _self_]
name: halving
reduction: 2  # One trial in this many survives a round, and then gets this many times as long.
