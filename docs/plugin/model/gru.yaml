name: gru
kind: my_gru.GRU
context_len: 16
layers: 1
width: 64
targets: all
