# @package tokenizer
feature: gazebench.tokenizers.features.NextEvent
zero_token: false
zero_deg: 0.1
