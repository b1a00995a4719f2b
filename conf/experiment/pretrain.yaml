# @package _global_
# Trains the encoder without labels. As it stands, it rebuilds the weights of model=pretrained.
defaults:
  - override /dataset@target: none
  - override /model: encoder
  - override /eval: forecast
trainer:
  max_steps: 4000
  patience: null
  batch_size: 96  # stretches of 4 s, in pairs
  weight_decay: 0.1
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: "[gear,eyenavgs,errands]"
