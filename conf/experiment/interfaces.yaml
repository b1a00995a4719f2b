# @package _global_
# Section 4.6: EGTEA's three event interfaces against I-VT on a partner.
defaults:
  - override /dataset: egtea
  - override /event_interface@target_event_interface: ivt
  - override /hydra/launcher: joblib
model:
  context_len: 8
trainer:
  patience: null  # every model gets the same number of optimizer updates, as in the paper
  sampling: recording
  max_windows_per_recording: 2000
report:
  population_std: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      target: aea,ritw
      event_interface: ivt,native,frame_span
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
