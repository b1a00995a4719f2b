defaults: [base, _self_]

name: pupil_core
reader: gazebench.data.readers.pupil_core.PupilCoreReader
root: ${data_root}/pupil_core
access: |
  This reads the gaze_positions.csv files that Pupil Player exports from Pupil Core recordings.
min_confidence: 0.6
# The scene camera, needed only for exports without 3D gaze points.
size_px: null  # [width, height]
fov_deg: null  # across the frame
