defaults: [base, _self_]

name: ritw_seattle
reader: gazebench.data.readers.ritw_seattle.SeattleReader
root: ${data_root}/ritw_seattle
access: |
  To get the Seattle part of Reading in the Wild, accept its licence at
  https://www.projectaria.com/datasets/reading-in-the-wild and save the file of links. Then:
    pip install projectaria-tools
    aria_dataset_downloader -c LINKS.json -o data/ritw_seattle --data_types 7 8
  For the labels of task 16, put task16_annotations.csv from
  https://github.com/facebookresearch/reading_in_the_wild beside the recordings' folders.
calibration: general  # or personalized
activity_only: true  # false keeps the calibration that starts each recording
