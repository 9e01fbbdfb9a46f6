# MinAtar's own defaults, which its published results use.
defaults:
  - override /family@_global_.family: minatar

name: minatar
id: MinAtar
game: breakout  # Or asterix, freeway, seaquest, space_invaders.
metric: episode_return
sticky_actions: 0.1
full_action_set: true
difficulty_ramping: true
time_limit: null
reward_clip: null
eval_horizon: 10_000  # Ends solve-mode evaluation episodes where there is no time limit.
