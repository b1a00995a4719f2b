# EVT: fixation or saccade, and nothing else.
defaults:
  - feature: none
  - quantizer: none
  - _self_
name: event_only
event_type: true
