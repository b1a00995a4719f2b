# @package tokenizer
# For the steps between 30 ms ticks.
defaults: [log_polar, _self_]
rings: 6
radius_deg: 12
