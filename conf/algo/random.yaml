name: random
kind: packed
target: harness.agents.random:RandomAgent
origin: It has no settings.
