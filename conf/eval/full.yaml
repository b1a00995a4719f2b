defaults: [transfer, _self_]
name: full
order: true
probes: true
predictability: true
forecast: true
