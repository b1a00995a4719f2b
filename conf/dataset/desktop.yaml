# Eight people at a screen, five minutes of each activity, with a Pupil Core.
defaults: [table, _self_]

name: desktop
root: ${data_root}/desktop
access: |
  DesktopActivity needs no sign-up. Run `make data`, or:
    git clone --depth 1 https://github.com/GazeGraphResource/GazeGraph data/desktop
citation: |
  @inproceedings{lan2020gazegraph,
    author = {Lan, Guohao and Heit, Bailey and Scargill, Tim and Gorlatova, Maria},
    title = {{GazeGraph}: Graph-based Few-Shot Cognitive Context Sensing from Human Visual Behavior},
    booktitle = {ACM SenSys},
    year = {2020}
  }

files: P[0-9]_*.csv
column_names: [x, y]
rate_hz: 30
# The dataset does not describe its camera. This is taken to be a 16:9 frame, counted from the bottom left.
pixel_columns: [x, y]
pixel_unit: fraction
size_px: [1920, 1080]
fov_deg: 100
pitch_sign: -1
keep_off_frame: true  # its authors have filtered the gaze

participant_pattern: (P[0-9])_[A-Z]+$
activity_pattern: _([A-Z]+)$
activities: [browse, play, read, search, watch, write]
reading_activity: read
activity_window_s: 10
