defaults: [base, _self_]

name: egtea
reader: gazebench.data.readers.egtea.EgteaReader
root: ${data_root}/egtea
access: |
  To get EGTEA Gaze+, download the gaze data and the action annotations from https://cbs.ic.gatech.edu/fpv/
  and unpack them into data/egtea/gaze_data and data/egtea/action_annotation. The videos are not needed.
size_px: null  # the files give it
fov_deg: 60  # across the scene camera's frame
video_fps: 24
activities: [Inspect/Read, Cut, Mix, Move Around]  # null keeps every verb
reading_activity: Inspect/Read
activity_window_s: 2
citation: |
  @inproceedings{li2018eye,
    title = {In the Eye of Beholder: Joint Learning of Gaze and Actions in First Person Video},
    author = {Li, Yin and Liu, Miao and Rehg, James M.},
    booktitle = {European Conference on Computer Vision (ECCV)},
    pages = {619--635},
    year = {2018}
  }
