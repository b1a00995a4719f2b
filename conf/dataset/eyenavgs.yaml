defaults: [base, _self_]

name: eyenavgs
reader: gazebench.data.readers.eyenavgs.EyeNavGSReader
root: ${data_root}/eyenavgs
access: |
  EyeNavGS needs no sign-up. Run `make data`, or:
    git clone --depth 1 https://github.com/sawalee0811/EyeNavGS_NTHU_Dataset data/eyenavgs
tracker_hz: 30  # the Quest Pro's; frames were logged at 36 to 72 Hz
citation: |
  @article{ding2025eyenavgs,
    title = {{EyeNavGS}: A {6-DoF} Navigation Dataset and Record-n-Replay Software for Real-World {3DGS} Scenes
      in {VR}},
    author = {Ding, Zihao and Lee, Cheng-Tse and Zhu, Mufeng and Guan, Tao and Sun, Yuan-Chun and
      Hsu, Cheng-Hsin and Liu, Yao},
    journal = {arXiv preprint arXiv:2506.02380},
    year = {2025}
  }
