# Interpolated Kneser-Ney. It has no states, so probes and forecasts are null.
name: ngram
kind: gazebench.models.settings.NgramSettings
order: 3
discount: 0.75
