# @package tokenizer
feature: gazebench.tokenizers.features.Rotation
zero_token: true
zero_deg: 0.1
