name: ivt
detector: gazebench.events.IVT
threshold_deg_s: null  # null adapts to each recording: median + mad_factor x 1.4826 x MAD
min_threshold_deg_s: 20
mad_factor: 3
