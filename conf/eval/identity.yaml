name: identity
split: test  # score validation data while you choose settings
measures:
  identity: gazebench.evaluation.identity.Identity
window_s: null  # null follows the dataset, or is 10
