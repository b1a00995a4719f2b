# Every measure that needs no labels.
defaults: [order, probes, forecast, _self_]
name: full
predictability: true
