# The target that the dataset names, if any. When it is not on disk, the run stays in domain.
defaults:
  - none
  - optional partner@_here_: ${dataset}
