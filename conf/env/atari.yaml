# Sticky actions and whole games, with DQN's screens and the minimal action set.
defaults:
  - override /family@_global_.family: atari

name: atari
id: ALE
game: pong
kwargs: {}  # +env.kwargs.mode and +env.kwargs.difficulty choose a flavour of the game.
metric: episode_return
frame_skip: 4
frame_stack: 4
max_pool: true  # Over the last two frames of each step.
screen_size: 84
sticky_actions: 0.25
full_action_set: false
life_loss_ends_episode: false  # For the agent only: a scored episode is always a whole game.
noop_max: 0  # Start each game with 1 to this many no-op frames.
time_limit: 27_000  # Steps: 30 minutes of play at 4 frames a step.
reward_clip: 1.0  # For the agent only: scores stay raw.
