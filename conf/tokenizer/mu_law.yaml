# The displacement from the previous event, on a companded grid.
defaults:
  - feature: previous_event
  - quantizer: mu_law
  - _self_
name: mu_law
event_type: true
