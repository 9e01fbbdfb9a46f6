# @package _global_
# Selects the generic presets in preset/minatar/, where an algorithm has one.
