# @package _global_
# Figure 1 E: linear probes on frozen models.
defaults:
  - override /dataset: aea
  - override /eval: probes
  - override /hydra/launcher: joblib
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      tokenizer: ang_delta,vq_delta,spatial_grid_event,event_only,continuous
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
