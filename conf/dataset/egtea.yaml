defaults: [base, _self_]

name: egtea
reader: gazebench.data.readers.begaze.BeGazeReader
root: ${data_root}/egtea
access: |
  To get EGTEA Gaze+, download the gaze data from https://cbs.ic.gatech.edu/fpv/ and unpack it into
  data/egtea. The videos are not needed.
fov_deg: 60  # across the scene camera's frame
video_fps: 24
