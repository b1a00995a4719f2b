# @package tokenizer
quantizer: gazebench.tokenizers.quantizers.Polar
rings: 12
sectors: 24
angle_only: false
radius_deg: null  # null follows the feature: 24 for motion, 48 for position
out_of_range: token  # or clip
