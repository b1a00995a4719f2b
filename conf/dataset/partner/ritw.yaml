defaults:
  - /dataset/aea@_here_
