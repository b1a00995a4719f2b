# @package _global_
# Which representation tells best what people are doing, and how well it tells who they are.
defaults:
  - override /hydra/launcher: joblib
fallback:
  dataset: sim_everyday
  target: sim_reading
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      eval: "[activity,identity]"
      dataset: eyenavgs  # it has no labels, so no model has seen the people who are scored
      target: gear,desktop,egtea,errands,ritw,ritw_seattle
      model: transformer,pretrained
      tokenizer: recommended,recommended_compact,learned,ang_delta,anchor_ang,spatial_grid_event,ang_state_and_motion,so3_delta,event_only,vq_delta,continuous,log_polar,mu_law,quantile
