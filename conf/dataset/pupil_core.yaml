defaults: [base, _self_]

name: pupil_core
reader: gazebench.data.readers.pupil_core.PupilCoreReader
root: ${data_root}/pupil_core
access: |
  This reads Pupil Core recordings that Pupil Player has exported: one folder for each, with a
  gaze_positions.csv.
min_confidence: 0.6
# The scene camera, needed only for exports without 3D gaze points.
size_px: null  # [width, height]
fov_deg: null  # across the frame
