defaults:
  - /dataset/sim_reading@_here_
