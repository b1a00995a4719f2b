# Settings that every dataset has.
exclude: []  # ids, files or folders under root; * and ? match anything
participant_pattern: null  # a regular expression that picks the person out of a recording's id
activity_window_s: null  # the length of the windows in which to tell activities apart
citation: ""  # BibTeX
split: test  # what is scored when this is the target: test or all
resample_hz: null
noise_deg: 0
rotate_deg: 0
