# @package algo
normalize_obs: true
normalize_reward: true
