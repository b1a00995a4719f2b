# Loss in and out of domain, regret and motifs. Stream health comes with every choice of `eval`.
name: transfer
split: test  # score validation data while you choose settings
measures:
  transfer: gazebench.evaluation.transfer.Transfer
  regret: gazebench.evaluation.regret.Regret
  motifs: gazebench.evaluation.motifs.Motifs
  distortion: gazebench.evaluation.distortion.Distortion
  predictability: gazebench.evaluation.predictability.Predictability
size_matched: true  # regret with both models trained on as many tokens, which costs one more model
predictability: false  # true adds Kneser-Ney losses of orders 1 to 5
