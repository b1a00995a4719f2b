defaults: [base, _self_]

name: table
reader: gazebench.data.readers.table.TableReader
root: ${data_root}/table
access: |
  This reads any folder of .csv, .tsv or .txt tables, one recording in each, with the columns time_ms,
  yaw_deg and pitch_deg. Settings such as time_column map other names and units.

time_column: time_ms
time_unit: ms  # s, ms, us, 100ns or ns

# Gaze is two angles, unless direction_columns or pixel_columns is set.
yaw_column: yaw_deg
pitch_column: pitch_deg
angle_unit: deg  # or rad
small_angles: false  # true accepts degrees so small that they look like radians
direction_columns: null  # [right, up, forward]
other_eye_columns: null  # a second direction; the valid eyes are averaged
pixel_columns: null  # [x, y] from the top left; needs size_px and fov_deg
size_px: null  # [width, height]
fov_deg: null  # across the frame
yaw_sign: 1  # -1 if the file's positive direction is left
pitch_sign: 1  # -1 if angles or directions are positive down, or pixels count from the bottom
forward_sign: 1  # -1 if the third direction column points backwards

valid_column: null  # 1 or 0, true or false, unless one of the next two is set
valid_values: null
min_confidence: null
lost_value: null  # what every gaze column holds in a lost sample

label_column: label  # read if present
fixation_labels: [fixation]
saccade_labels: [saccade]
blink_labels: [blink]  # these samples are invalid
participant_column: participant  # read if present
frame_column: null
reading_column: null  # 1 or 0, true or false
