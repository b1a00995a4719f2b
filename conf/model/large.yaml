defaults: [transformer, _self_]
name: large
layers: 4
width: 128
