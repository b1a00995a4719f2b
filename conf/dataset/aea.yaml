defaults: [base, _self_]

name: aea
reader: gazebench.data.readers.aria.AriaReader
root: ${data_root}/aea
access: |
  To get Aria Everyday Activities, accept its licence at https://www.projectaria.com/datasets/aea and save
  the file of links. Then run this and choose mps_eye_gaze:
    pip install projectaria-tools
    aria_dataset_downloader -c LINKS.json -o data/aea
calibration: general  # or personalized
