# The source again, changed by these settings.
name: same
resample_hz: same
noise_deg: same
rotate_deg: same
