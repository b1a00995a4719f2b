name: transformer
kind: gazebench.models.settings.TransformerSettings
context_len: 16
layers: 2
width: 64
heads: 4
attention: full  # or sliding, which scores and embeds several times as fast
targets: all  # last is the paper's one target per window
