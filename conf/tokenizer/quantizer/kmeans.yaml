# @package tokenizer
quantizer: gazebench.tokenizers.fitted.KMeans
k: 128
codebook: source  # or pooled, or the name of a dataset
