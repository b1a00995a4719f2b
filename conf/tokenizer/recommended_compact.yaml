# The same idea at the bit rate of ang_delta: a token only when gaze has moved.
defaults:
  - feature: previous_event
  - quantizer: moved_log_polar
  - _self_
name: recommended_compact
events: moved  # unless event_interface= is given; it then refuses any others
event_type: false
state:
  feature: gazebench.tokenizers.features.FromMean
  mean_window_ms: 10000
  zero_deg: 5
  quantizer: gazebench.tokenizers.quantizers.LogPolar
  rings: 2
  sectors: 6
  inner_deg: 5
  radius_deg: 32
  every_ms: 730
