# @package _global_
# Table 1: regret of AD and VQD, with paired intervals.
defaults:
  - override /dataset: aea
  - override /hydra/launcher: joblib
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      tokenizer: ang_delta,vq_delta
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
