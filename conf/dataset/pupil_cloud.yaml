defaults: [base, _self_]

name: pupil_cloud
reader: gazebench.data.readers.pupil_cloud.PupilCloudReader
root: ${data_root}/pupil_cloud
access: |
  This reads Pupil Labs Neon and Invisible recordings: one folder for each, with a gaze.csv. In Pupil Cloud,
  download "Timeseries Data" and unpack it.
