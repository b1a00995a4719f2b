# @package tokenizer
feature: gazebench.tokenizers.features.Stride
delta_stride_ms: 80
stride_tolerance_ms: null  # null is unlimited within a segment
interpolate: events  # or samples
zero_token: true
zero_deg: 0.1
