defaults: [base, _self_]

name: gear
reader: gazebench.data.readers.gear.GearReader
activity_window_s: 5
root: ${data_root}/gear
access: |
  GEAR needs no sign-up:
    git clone --depth 1 https://github.com/Interactions-HSG/GEAR data/gear
