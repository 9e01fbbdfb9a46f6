# @package _global_
# Selects the generic presets in preset/vector/, where an algorithm has one.
