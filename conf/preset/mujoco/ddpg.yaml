# @package algo
defaults: [/preset/mujoco/td3@_here_, _self_]
origin: CleanRL's TD3 without its three additions.
