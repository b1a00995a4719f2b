# @package tokenizer
quantizer: gazebench.tokenizers.quantizers.Grid
grid: [24, 18]
range_deg: null  # null follows the feature: [60, 45] for motion, [48, 36] for position
out_of_range: clip  # or token
