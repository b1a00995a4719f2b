defaults:
  - feature: previous_event
  - _self_
name: compass
quantizer: my_lab.Compass
points: 8
event_type: true
