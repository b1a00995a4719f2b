# @package tokenizer
quantizer: gazebench.tokenizers.quantizers.OneBin
