# @package _global_
# Section 4.5: what VQD's codebook is fitted on, and its size.
defaults:
  - override /dataset: aea
  - override /tokenizer: vq_delta
  - override /hydra/launcher: joblib
variants:
  source: []
  reused: ['tokenizer.codebook=\${dataset.name}']  # the dataset named first, in both directions
  pooled: [tokenizer.codebook=pooled]
  source_k256: [tokenizer.k=256]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      variant: source,reused,pooled,source_k256
      direction: forward,reverse
      split.fold: all
      seed: 0,1,2
