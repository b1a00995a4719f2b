# @package tokenizer
feature: gazebench.tokenizers.features.PreviousEvent
zero_token: true
zero_deg: 0.1
