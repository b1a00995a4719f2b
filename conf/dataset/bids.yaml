defaults: [base, _self_]

name: bids
reader: gazebench.data.readers.bids.BidsReader
root: ${data_root}/bids
access: |
  This reads eye tracking in BIDS: sub-*_physio.tsv.gz files, and the _physio.json files that describe them.
# The screen or scene camera, for gaze in pixels. By default it comes from the _events.json.
size_px: null  # [width, height]
fov_deg: null  # across the frame
