# Reads gaze itself, so it takes no tokenizer. experiment=pretrain has the trainer's settings for it.
name: encoder
kind: gazebench.models.settings.EncoderSettings
width: 96
layers: 5  # a state rests on 2^layers patches of 100 ms
simulated_share: 0.8  # of the training draws
