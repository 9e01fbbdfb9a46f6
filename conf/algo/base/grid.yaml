obs_low: null  # With obs_high, the box that the grid covers. null: the environment's own bounds.
obs_high: null
unbounded_scale: 2.0  # Along an axis with no bound, the grid is even in tanh(x / this).
