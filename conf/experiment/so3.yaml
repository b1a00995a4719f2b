# @package _global_
# Section 4.1: the ablations of SD.
defaults:
  - override /dataset: aea
  - override /tokenizer: so3_delta
  - override /hydra/launcher: joblib
variants:
  default: []
  clip_outside: [tokenizer.out_of_range=clip]
  angle_only: [tokenizer.angle_only=true]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      variant: default,clip_outside,angle_only
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
