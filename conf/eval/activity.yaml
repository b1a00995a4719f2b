name: activity
split: test  # score validation data while you choose settings
measures:
  activity: gazebench.evaluation.activity.Activity
window_s: null  # null follows the dataset, or is 10
