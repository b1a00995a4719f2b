defaults: [base, _self_]

name: tobii
reader: gazebench.data.readers.tobii.TobiiReader
root: ${data_root}/tobii
access: |
  This reads Tobii Pro Glasses recordings as they are on the memory card: gazedata.gz from Glasses 3, and
  segments/1/livedata.json.gz from Glasses 2.
