defaults: [transformer, _self_]
name: tiny
layers: 1
width: 32
heads: 2
