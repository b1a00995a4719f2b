# The source again, changed by these settings.
name: same
resample_hz: null
noise_deg: 0
rotate_deg: 0
