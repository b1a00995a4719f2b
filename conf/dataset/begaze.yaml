defaults: [base, _self_]

name: begaze
reader: gazebench.data.readers.begaze.BeGazeReader
root: ${data_root}/begaze
access: |
  This reads any folder of raw data that SMI BeGaze exported as text.
size_px: null  # [width, height], where the export does not give it; newer exports default to [1280, 960]
fov_deg: 60  # across the scene camera's frame
video_fps: 24
