# @package algo
origin: Stable-Baselines3's TD3 as the Ajax project ran it on Pendulum.
task_tuned: true
hidden_sizes: [400, 300]
warmup_steps: 100
