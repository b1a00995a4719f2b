name: transformer
kind: gazebench.models.settings.TransformerSettings
context_len: 16
layers: 2
width: 64
heads: 4
attention: sliding  # or full, in which every layer sees the whole window
targets: all  # last is the paper's one target per window
