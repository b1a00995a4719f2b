defaults:
  - /dataset/sim_everyday@_here_
