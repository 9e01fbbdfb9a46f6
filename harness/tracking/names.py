"""What a lifetime's W&B run calls things. Letters, digits and underscores only, so that W&B can sort and filter."""

JOB_TYPE = "lifetime"

# Config, beside the run's nested settings (`algo.lr`, `mode.name`, `search.name`, `seed`).
AGENT = "agent"  # The label or the algorithm, as in tables.
ENVIRONMENT = "environment"
STUDY = "study"  # The folder's name.
STUDY_TOKEN = "study_token"  # Tells apart studies with one name.

# History: one row for each bin of the record.
STEP = "lifetime_step"  # The x axis of all the others.
ONLINE_RETURN = "online_return"  # The mean of g_t over the bin.
TRIAL_RETURN = "trial_return"  # The same, in the bins of trials only.
CHARGED_SO_FAR = "charged_so_far"  # The mean of g_t since the first step.
REWARD_RATE = "reward_rate"
TOTAL_REWARD = "total_reward"
TRIAL = "trial"  # Its number, in the bins of trials only.
VALIDATION_RETURN = "validation_return"  # Solve mode.
UPDATES = "updates"
CPU_SECONDS = "cpu_seconds"
LEARNER_PREFIX = "learner_"  # Before whatever the learner reports, such as `learner_td_loss`.

# Summary. A run has scores only once it is done.
CHARGED = "charged"
UNCHARGED = "uncharged"
FINAL_RETURN = "final_return"
BEST_RETURN = "best_return"  # Solve mode.
SEARCH_STEPS = "search_steps"
DATA_STEPS = "data_steps"  # Offline: what making the data set took, where that is known.
DATA_REWARD = "data_reward"
DIVERGED = "diverged"  # How many segments did.
MODE = "declared_mode"
TRIALS_TABLE = "trials"  # Tuned runs only.
