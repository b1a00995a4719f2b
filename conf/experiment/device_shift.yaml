# @package _global_
# The regret that a change of tracker alone creates: a dataset against an altered copy of itself.
defaults:
  - override /dataset@target: same
  - override /dataset: aea
  - override /hydra/launcher: joblib
variants:
  unchanged: []
  resample_5hz: [target.resample_hz=5]
  resample_10hz: [target.resample_hz=10]
  resample_20hz: [target.resample_hz=20]
  noise_0_2deg: [target.noise_deg=0.2]
  noise_1deg: [target.noise_deg=1]
  rotate_5deg: [target.rotate_deg=5]
  rotate_20deg: [target.rotate_deg=20]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      variant: unchanged,resample_5hz,resample_10hz,resample_20hz,noise_0_2deg,noise_1deg,rotate_5deg,rotate_20deg
      split.fold: all
      seed: 0,1,2
