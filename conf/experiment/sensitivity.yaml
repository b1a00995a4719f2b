# @package _global_
# Section 4.3: AD with one setting changed at a time.
defaults:
  - override /dataset: aea
  - override /eval: order
  - override /hydra/launcher: joblib
variants:
  default: []
  grid_12x9: ["tokenizer.grid=[12,9]"]
  grid_32x24: ["tokenizer.grid=[32,24]"]
  stride_40: [tokenizer.delta_stride_ms=40]
  stride_120: [tokenizer.delta_stride_ms=120]
  no_event_type: [tokenizer.event_type=false]
  no_zero_token: [tokenizer.zero_token=false]
  outside_token: [tokenizer.out_of_range=token]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      variant: default,grid_12x9,grid_32x24,stride_40,stride_120,no_event_type,no_zero_token,outside_token
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
