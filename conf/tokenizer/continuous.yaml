# CONT: the displacement to the next event, not quantized.
defaults:
  - feature: next_event
  - quantizer: standardised
  - _self_
name: continuous
event_type: false
