# The displacement from the previous event, on a grid of equal training shares.
defaults:
  - feature: previous_event
  - quantizer: quantile
  - _self_
name: quantile
event_type: true
