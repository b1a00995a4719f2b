defaults: [base, _self_]

name: tobii
reader: gazebench.data.readers.tobii.TobiiReader
root: ${data_root}/tobii
access: |
  This reads Tobii Pro Glasses recordings: gazedata.gz from Glasses 3, livedata.json.gz from Glasses 2, and
  Pro Lab's data export with the columns Recording timestamp and Gaze point 3D X, Y and Z.
