# @package algo
defaults: [/preset/mujoco/ppo@_here_, _self_]
origin: A stand-in, from the MuJoCo defaults in Elelimy's gtd_algos.
epochs: 4
anneal_lr: false
value_clip: null
