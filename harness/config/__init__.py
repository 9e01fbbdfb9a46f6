"""Typed schemas. Types and ranges live here, values in `conf/`, and nothing here imports torch."""
