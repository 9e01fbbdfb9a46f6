# A trainer that owns its loop. A file that builds on this gives name, target, origin and its settings.
kind: trainer
task_tuned: false
global_rngs: true  # Seed Python's, NumPy's and torch's global generators for it, and keep other trials out of them.
