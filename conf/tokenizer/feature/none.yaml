# @package tokenizer
feature: gazebench.tokenizers.features.Nothing
