defaults: [base, _self_]

name: nymeria
reader: gazebench.data.readers.aria.AriaReader
root: ${data_root}/nymeria
access: |
  To get Nymeria, sign up at https://www.projectaria.com/datasets/nymeria and download the recording_head
  group into data/nymeria. Only each sequence's recording_head/mps/eye_gaze folder is read.
calibration: general  # or personalized
