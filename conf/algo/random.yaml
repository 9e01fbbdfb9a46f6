name: random
kind: random
target: harness.agents.random:RandomAgent
origin: It has no settings.
