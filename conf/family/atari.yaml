# @package _global_
# Selects the generic presets in preset/atari/, where an algorithm has one.
