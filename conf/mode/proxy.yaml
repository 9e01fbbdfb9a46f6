# The simulator stands in for deployment: one stream of experience, and every reward counts.
name: proxy
num_envs: 1
eval_every: null  # With eval_steps: after this many learning steps, a frozen greedy policy takes over the stream,
eval_steps: null  # for this many steps, which are charged.
# These need mode=solve.
eval_episodes: null
eval_seeds: null
eval_kwargs: null
test_episodes: null
keep: null
resets: null
