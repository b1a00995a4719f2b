# @package tokenizer
feature: gazebench.tokenizers.features.FromMean
mean_window_ms: 10000
zero_token: true
zero_deg: 0.1
