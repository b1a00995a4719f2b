defaults: [base, _self_]

name: aria
reader: gazebench.data.readers.aria.AriaReader
root: ${data_root}/aria
access: |
  This reads any folder of Project Aria recordings that holds general_eye_gaze.csv files.
calibration: general  # or personalized
fall_back: false  # true reads general gaze where a recording has no personalized gaze
