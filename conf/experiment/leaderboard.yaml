# @package _global_
# Every representation ranked by forecast gain. Give a list of targets: target=a,b,c.
defaults:
  - override /dataset: aea
  - override /eval: forecast
  - override /hydra/launcher: joblib
eval:
  keep_forecaster: false
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      tokenizer: recommended,recommended_compact,learned,ang_delta,anchor_ang,spatial_grid_event,ang_state_and_motion,so3_delta,event_only,vq_delta,continuous,log_polar,mu_law,quantile
      split.fold: all
      seed: 0,1,2
