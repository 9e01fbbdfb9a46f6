# An ordinary agent with act() and observe(). A file that builds on this gives name, target, origin and its settings.
kind: single
task_tuned: false
global_rngs: true  # Seed and save Python's, NumPy's and torch's global generators for it. false lets runs share a pack.
picklable: true  # false: an interrupted lifetime starts again.
