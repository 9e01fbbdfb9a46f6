"""A module that prints as it is imported."""

print("loading")
SCALE = 2
