# @package tokenizer
quantizer: gazebench.tokenizers.quantizers.LogPolar
rings: 8
sectors: 8
angle_only: false
inner_deg: 0.1
radius_deg: null  # null follows the feature: 24 for motion, 48 for position
out_of_range: clip  # or token
