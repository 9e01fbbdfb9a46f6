# The simulator is the problem: anything goes, and the cost is compute.
name: solve
num_envs: 1
eval_every: null  # Steps between validations; null is a tenth of the budget.
eval_episodes: 10
eval_seeds: null  # A fixed list of episode seeds, in place of eval_episodes.
eval_kwargs: null  # env.kwargs that hold in evaluation only.
test_episodes: 30  # Fresh episodes that score the chosen policy.
keep: best  # Or last.
resets: null  # {low: [...], high: [...], every: 500, until: null}: start some episodes in chosen states.
eval_steps: null  # Proxy mode only.
