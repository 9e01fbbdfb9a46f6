defaults: [base/grid@_here_, _self_]
name: go_explore
kind: go_explore
target: harness.agents.go_explore:GoExplore
origin: Exploration follows the paper's Atari setting. The grid was picked from a few tried on classic control.
cells: 10  # Along each dimension of a vector.
image_side: 8  # An image's cell: at most this many blocks a side,
image_levels: 8  # each with this many shades above black.
max_cells: 100_000  # A full archive takes no new cells.
explore_steps: 100  # After each return.
repeat_chance: 0.95  # Of taking the last action again.
gamma: 0.99  # For the policy that is scored.
space:
  cells: {integer: [4, 24]}
  repeat_chance: {linear: [0.5, 0.98]}
