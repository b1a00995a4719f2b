# The step since the last 30 ms tick, known at once, and now and then where gaze is against its recent mean.
defaults:
  - feature: previous_event
  - quantizer: tick_log_polar
  - _self_
name: recommended
events: tick  # unless event_interface= is given; it then refuses any others
event_type: false
state:
  feature: gazebench.tokenizers.features.FromMean
  mean_window_ms: 10000
  zero_deg: 2
  quantizer: gazebench.tokenizers.quantizers.LogPolar
  rings: 4
  sectors: 8
  inner_deg: 2
  radius_deg: 32
  every_ms: 170  # out of step with the 200 ms forecast queries, so that they flatter nothing
