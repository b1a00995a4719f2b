# The displacement from the previous event, in rings that widen with amplitude.
defaults:
  - feature: previous_event
  - quantizer: log_polar
  - _self_
name: log_polar
event_type: true
