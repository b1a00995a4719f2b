name: ivt
detector: gazebench.events.IVT
threshold_deg_s: null  # null adapts to the speeds: median + mad_factor x 1.4826 x MAD
adapt_to: recording  # all its speeds, as the paper does; or past, those so far, which is what live use gets
min_threshold_deg_s: 20
mad_factor: 3

high_rate_below_ms: 12  # the settings below take effect at a shorter median interval; 0 turns them off
smoothing_ms: 16  # the window over which speed is measured
min_saccade_ms: 10
min_fixation_ms: 40  # also the margin that a saccade keeps from a gap
peak_factor: 1.5  # a saccade must reach this multiple of the threshold
max_turn_deg: 45  # a sharper change of direction ends a saccade
