# Trains nothing.
name: health
split: test
measures:
  health: gazebench.evaluation.health.Health
