defaults: [base, _self_]
name: my_lab
reader: my_lab.NpyReader
root: ${data_root}/my_lab
