# AA: where the eye is.
defaults:
  - feature: position
  - quantizer: grid
  - _self_
name: anchor_ang
event_type: false
