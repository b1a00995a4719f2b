# AD: where the eye is a fixed time after each event.
defaults:
  - feature: stride
  - quantizer: grid
  - _self_
name: ang_delta
event_type: true
