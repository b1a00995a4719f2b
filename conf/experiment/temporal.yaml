# @package _global_
# Section 4.4: stride by context. Cells with one product have matched horizons.
defaults:
  - override /dataset: aea
  - override /hydra/launcher: joblib
eval:
  predictability: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      tokenizer.delta_stride_ms: 40,80,120,160
      model.context_len: 8,16,32,64
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
