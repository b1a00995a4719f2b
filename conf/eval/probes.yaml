defaults: [transfer, _self_]
name: probes
measures:
  probes: gazebench.evaluation.probes.Probes
