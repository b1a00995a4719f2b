# SGE: a coarse position with the event type.
defaults:
  - feature: position
  - quantizer: coarse_grid
  - _self_
name: spatial_grid_event
event_type: true
