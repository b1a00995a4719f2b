defaults: [base, _self_]

name: aea
reader: gazebench.data.readers.aria.AriaReader
root: ${data_root}/aea
access: |
  To get Aria Everyday Activities, accept its licence at https://www.projectaria.com/datasets/aea and save
  the file of links. Then, with Python 3.12 or older, which the downloader needs:
    pip install projectaria-tools
    aria_dataset_downloader -c LINKS.json -o data/aea -d 4 -l all
  -d 4 is the eye gaze alone; without it the downloader offers all 353 GB. The *_mps_eye_gaze.zip files
  that the links lead to can also go into data/aea as they are.
calibration: general  # or personalized
fall_back: false  # true reads general gaze where a recording has no personalized gaze
citation: |
  @article{lv2024aria,
    title = {Aria Everyday Activities Dataset},
    author = {Lv, Zhaoyang and Charron, Nicholas and Moulon, Pierre and Gamino, Alexander and Peng, Cheng and
      Sweeney, Chris and Miller, Edward and Tang, Huixuan and Meissner, Jeff and Dong, Jing and others},
    journal = {arXiv preprint arXiv:2402.13349},
    year = {2024}
  }
