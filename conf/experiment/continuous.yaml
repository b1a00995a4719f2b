# @package _global_
# Section 4.5: the continuous baseline.
defaults:
  - override /dataset: aea
  - override /tokenizer: continuous
  - override /hydra/launcher: joblib
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
