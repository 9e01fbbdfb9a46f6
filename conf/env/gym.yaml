# Any Gymnasium environment.
name: gym
id: ???  # Name-v0, or module:Name-v0 to import the module that registers it.
kwargs: {}  # For its constructor: +env.kwargs.NAME=VALUE.
metric: episode_return  # reward_rate for continuing tasks.
time_limit: registered  # Or a number of steps, or null for none.
reward_clip: null  # Bounds what the agent sees. Scores stay raw.
eval_horizon: 10_000  # Ends solve-mode evaluation episodes where there is no time limit.
picklable: false  # Does pickling capture its whole state? If so, resuming is instant and snapshots work.
wrappers: null  # Innermost first: [module:Class, {target: module:Class, KEY: VALUE}].
isolate: null  # A process for each instance. null: unless its code is all the harness's or Gymnasium's.
