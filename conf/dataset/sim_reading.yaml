# Simulated people who read and now and then look around, through a 60 Hz tracker.
defaults: [base, _self_]
name: sim_reading
reader: gazebench.data.simulator.Simulator
activity_window_s: 5

seed: 0  # another seed draws other people
id_prefix: reading
participants: 20
recordings_per_participant: 2
duration_s: 180
person_spread: 0.15  # standard deviation of the log of each person's factors

# Looking around (medians)
fixation_ms: 260
saccade_deg: 4.5
drift_deg_s: 5  # includes the eyes' counter-rotation as the head turns

# Reading
reading_share: 0.75  # of fixations
reading_fixation_ms: 350
reading_saccade_deg: 3.4
regression_share: 0.1
line_width_deg: 26
line_spacing_deg: 1.3

# The tracker
rate_hz: 60
tracker_noise_deg: 0.03
jitter_intervals: 0.02
blinks_per_min: 12
