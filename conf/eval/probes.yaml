defaults: [transfer, _self_]
name: probes
probes: true
