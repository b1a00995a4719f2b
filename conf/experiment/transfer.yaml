# @package _global_
# Figure 1 A-D: the hand-designed tokenizers.
defaults:
  - override /dataset: aea
  - override /eval: order
  - override /hydra/launcher: joblib
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      tokenizer: ang_delta,anchor_ang,spatial_grid_event,ang_state_and_motion,so3_delta,event_only
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
