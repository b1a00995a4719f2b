# SD: the rotation to the next event, by angle and axis.
defaults:
  - feature: rotation
  - quantizer: polar
  - _self_
name: so3_delta
event_type: true
