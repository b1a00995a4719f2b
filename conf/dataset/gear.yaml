defaults: [base, _self_]

name: gear
reader: gazebench.data.readers.gear.GearReader
activity_window_s: 5
root: ${data_root}/gear
citation: |
  @article{bektas2024gaze,
    author = {Bektaş, Kenan and Strecker, Jannis and Mayer, Simon and Garcia, Kimberly},
    title = {Gaze-enabled activity recognition for augmented reality feedback},
    journal = {Computers \& Graphics},
    pages = {103909},
    year = {2024},
    doi = {10.1016/j.cag.2024.103909}
  }
access: |
  GEAR needs no sign-up. Run `make data`, or:
    git clone --depth 1 https://github.com/Interactions-HSG/GEAR data/gear
