# ASM: an AA token, then an AD token, for each event.
defaults:
  - feature: stride
  - quantizer: grid
  - _self_
name: ang_state_and_motion
event_type: true
state:
  feature: gazebench.tokenizers.features.Position
  quantizer: gazebench.tokenizers.quantizers.Grid
  grid: [24, 18]
  range_deg: [48, 36]
  event_type: false
