# @package algo
origin: CleanRL's SAC, with one actor update a step.
warmup_steps: 5000
