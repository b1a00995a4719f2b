defaults: [base, _self_]

name: ritw
reader: gazebench.data.readers.ritw.ColumbusReader
root: ${data_root}/ritw
access: |
  To get the Columbus part of Reading in the Wild, download metadata.csv and the eye gaze files from
  https://huggingface.co/datasets/OSU-AIoT-MLSys-Lab/Reading-in-the-Wild-Columbus :
    hf download OSU-AIoT-MLSys-Lab/Reading-in-the-Wild-Columbus --repo-type dataset --local-dir data/ritw \
      --include "*metadata.csv" --include "*general_eye_gaze.csv"
calibration: general  # or personalized
participant_column: null  # the column of metadata.csv that names the wearer
