# @package tokenizer
quantizer: gazebench.tokenizers.fitted.Standardised
