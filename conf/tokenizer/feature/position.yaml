# @package tokenizer
feature: gazebench.tokenizers.features.Position
