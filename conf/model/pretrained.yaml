# The encoder that comes with gazebench. It trains nothing; model.init=pretrained fine-tunes it.
name: pretrained
kind: gazebench.models.settings.PretrainedSettings
