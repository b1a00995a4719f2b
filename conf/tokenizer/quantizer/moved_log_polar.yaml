# @package tokenizer
# For the steps between moved events, none of which is under 2.7 degrees.
defaults: [log_polar, _self_]
rings: 3
sectors: 4
inner_deg: 2.7
radius_deg: 20
