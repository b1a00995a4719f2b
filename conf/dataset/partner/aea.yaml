defaults:
  - /dataset/ritw@_here_
