defaults: [base, _self_]

name: nymeria
reader: gazebench.data.readers.aria.AriaReader
root: ${data_root}/nymeria
access: |
  To get Nymeria, sign up at https://www.projectaria.com/datasets/nymeria and download the recording_head
  group into data/nymeria. Only each sequence's recording_head/mps/eye_gaze folder is read.
calibration: general  # or personalized
fall_back: false  # true reads general gaze where a recording has no personalized gaze
citation: |
  @inproceedings{ma2024nymeria,
    title = {Nymeria: A Massive Collection of Multimodal Egocentric Daily Motion in the Wild},
    author = {Ma, Lingni and Ye, Yuting and Hong, Fangzhou and Guzov, Vladimir and Jiang, Yifeng and
      Postyeni, Rowan and Pesqueira, Luis and Gamino, Alexander and Baiyya, Vijay and Kim, Hyo Jin and others},
    booktitle = {European Conference on Computer Vision (ECCV)},
    year = {2024}
  }
