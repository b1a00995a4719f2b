# People who walk to a shop and back, with SMI glasses.
defaults: [base, _self_]

name: errands
reader: gazebench.data.readers.errands.ErrandsReader
root: ${data_root}/errands
access: |
  The errands recordings need no sign-up. Run `make data`, or:
    git clone --depth 1 https://github.com/mxochicale/sabrina-hoppe-everyday-eye-movements-predict-personality data/errands
citation: |
  @article{hoppe2018eye,
    author = {Hoppe, Sabrina and Loetscher, Tobias and Morey, Stephanie and Bulling, Andreas},
    title = {Eye Movements During Everyday Behavior Predict Personality Traits},
    journal = {Frontiers in Human Neuroscience},
    year = {2018},
    doi = {10.3389/fnhum.2018.00105}
  }
activity_window_s: 10
fov_deg: 60  # across the scene camera's frame; the dataset does not give it
