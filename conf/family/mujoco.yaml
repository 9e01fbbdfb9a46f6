# @package _global_
# Selects the generic presets in preset/mujoco/, where an algorithm has one.
