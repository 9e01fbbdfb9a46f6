# @package _global_
# Selects preset/cleanrl/, CleanRL's settings for classic control.
