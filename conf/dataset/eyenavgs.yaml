defaults: [base, _self_]

name: eyenavgs
reader: gazebench.data.readers.eyenavgs.EyeNavGSReader
root: ${data_root}/eyenavgs
access: |
  EyeNavGS needs no sign-up:
    git clone --depth 1 https://github.com/sawalee0811/EyeNavGS_NTHU_Dataset data/eyenavgs
tracker_hz: 30  # the Quest Pro's; frames were logged at 36 to 72 Hz
