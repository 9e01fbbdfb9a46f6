name: mcts
kind: mcts
target: harness.agents.mcts:MCTS
origin: One setting for all tasks, picked from a few tried on CartPole and Pendulum together.
simulations: 100  # For each action taken.
depth: 20  # Steps of each simulation, in the tree and beyond it.
exploration: 2.0  # In units of the range of the returns seen from a node.
gamma: 0.99
space:
  exploration: {log: [0.3, 5.0]}
