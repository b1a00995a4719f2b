# @package tokenizer
quantizer: gazebench.tokenizers.fitted.Quantile
grid: [16, 12]
codebook: source  # or pooled, or the name of a dataset
