defaults: [base, _self_]

name: ritw
reader: gazebench.data.readers.ritw.ColumbusReader
root: ${data_root}/ritw
access: |
  To get the Columbus part of Reading in the Wild, download metadata.csv and the eye gaze files from
  https://huggingface.co/datasets/OSU-AIoT-MLSys-Lab/Reading-in-the-Wild-Columbus :
    hf download OSU-AIoT-MLSys-Lab/Reading-in-the-Wild-Columbus --repo-type dataset --local-dir data/ritw \
      --include "*metadata.csv"
    hf download OSU-AIoT-MLSys-Lab/Reading-in-the-Wild-Columbus --repo-type dataset --local-dir data/ritw \
      --include "*_eye_gaze.csv"
  These are two commands because older versions of hf keep only the last --include.
calibration: personalized  # or general
fall_back: true  # to general gaze where a recording has no personalized gaze, as the dataset's own code does
activity_window_s: 2
participant_column: null  # the column of metadata.csv that names the wearer
citation: |
  @article{yang2025reading,
    title = {Reading Recognition in the Wild},
    author = {Yang, Charig and Alam, Samiul and Siam, Shakhrul Iman and Proulx, Michael and Mathias, Lambert
      and Somasundaram, Kiran and Pesqueira, Luis and Fort, James and Sheriffdeen, Sheroze and Parkhi, Omkar
      and Ren, Carl and Zhang, Mi and Chai, Yuning and Newcombe, Richard and Kim, Hyo Jin},
    journal = {arXiv preprint arXiv:2505.24848},
    year = {2025}
  }
