# Settings that every dataset has.
exclude: []  # ids, files or folders under root; * and ? match anything
participant_pattern: null  # a regular expression that picks the person out of a recording's id
activity_pattern: null  # likewise, what the person is doing
activity_spans: null  # or a table of recording, start_ms, end_ms and activity
activity_clock: null  # of its times: recording (from the first sample) or device (the file's own)
activities: null  # the classes to keep; null keeps all
reading_activity: null  # the class that the reading probe tells from the others
activity_window_s: null  # the length of the windows in which to tell activities apart
citation: ""  # BibTeX
split: test  # what is scored when this is the target: test or all
drop_repeats: true  # keeps the tracker's own samples, where a faster logger wrote them several times
tracker_hz: null  # the tracker's rate, with which drop_repeats finds fainter repeats too
resample_hz: null
noise_deg: 0
rotate_deg: 0
