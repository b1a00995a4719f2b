defaults: [base, _self_]

name: ritw_seattle
reader: gazebench.data.readers.ritw_seattle.SeattleReader
root: ${data_root}/ritw_seattle
access: |
  To get the Seattle part of Reading in the Wild, accept its licence at
  https://www.projectaria.com/datasets/reading-in-the-wild and save the file of links. Then, with Python
  3.12 or older, which the downloader needs:
    pip install projectaria-tools
    aria_dataset_downloader -c LINKS.json -o data/ritw_seattle -d 7 8 -l all
  These are the labels and the processed data, which holds the eye gaze; the videos are left out.
  For the labels of task 16, put task16_annotations.csv from
  https://github.com/facebookresearch/reading_in_the_wild beside the recordings' folders.
calibration: personalized  # or general
fall_back: true  # to general gaze where a recording has no personalized gaze, as the dataset's own code does
activity_window_s: 2
activity_only: true  # false keeps the calibration that starts each recording
citation: |
  @article{yang2025reading,
    title = {Reading Recognition in the Wild},
    author = {Yang, Charig and Alam, Samiul and Siam, Shakhrul Iman and Proulx, Michael and Mathias, Lambert
      and Somasundaram, Kiran and Pesqueira, Luis and Fort, James and Sheriffdeen, Sheroze and Parkhi, Omkar
      and Ren, Carl and Zhang, Mi and Chai, Yuning and Newcombe, Richard and Kim, Hyo Jin},
    journal = {arXiv preprint arXiv:2505.24848},
    year = {2025}
  }
