# @package tokenizer
quantizer: gazebench.tokenizers.quantizers.MuLaw
grid: [17, 13]
mu: 100
range_deg: null  # null follows the feature: [24, 18] for motion, [48, 36] for position
out_of_range: clip  # or token
