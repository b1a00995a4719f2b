defaults: [base, _self_]

name: pupil_cloud
reader: gazebench.data.readers.pupil_cloud.PupilCloudReader
root: ${data_root}/pupil_cloud
access: |
  This reads Pupil Labs Neon and Invisible recordings, one folder for each: Pupil Cloud's "Timeseries Data",
  Neon Player's exports, or native Neon recordings. Zip archives need no unpacking.
# A pinhole camera for exports that have only pixels. By default these go through Neon's lens.
size_px: null  # [width, height]
fov_deg: null  # across the frame
