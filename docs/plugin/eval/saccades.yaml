defaults: [transfer, _self_]  # so that it adds to the usual measures
name: saccades
measures:
  saccades: my_measure.Saccades
shortest_ms: 0
