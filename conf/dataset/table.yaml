defaults: [base, _self_]

name: table
reader: gazebench.data.readers.table.TableReader
root: ${data_root}/table
access: |
  This reads any folder of .csv, .tsv, .txt, .xlsx or .parquet tables with the columns time_ms, yaw_deg
  and pitch_deg. Settings such as time_column map other names and units.

files: null  # a pattern such as *_gaze.csv; null reads every table
worksheet: null  # needed if a workbook has several
column_names: null  # for tables without a header: a name for every column
row_filter: null  # {column: values that a row must have}

time_column: time_ms
time_unit: ms  # s, ms, us, 100ns or ns
time_format: null  # for dates, such as "%m/%d/%Y %H:%M:%S.%f"
rate_hz: null  # in place of a time column

# Gaze is two angles, unless direction_columns or pixel_columns is set.
yaw_column: yaw_deg
pitch_column: pitch_deg
angle_unit: deg  # or rad
small_angles: false  # true accepts degrees so small that they look like radians
keep_zeros: false  # true takes angles of exactly (0, 0) as gaze, not as lost
# The next three and pixel_columns may each name one column whose cells hold the whole vector.
direction_columns: null  # [x, y, z]
other_eye_columns: null  # a second direction, combined with the first
head_columns: null  # [x, y, z, w] of the head's quaternion, if the directions are in the world's frame
axes: xyz  # which components are right, up and forward
pixel_columns: null  # [x, y] from the top left; needs size_px and fov_deg
pixel_unit: px  # or fraction, from 0 to 1
size_px: null  # [width, height]
fov_deg: null  # across the frame
keep_off_frame: false  # true keeps positions outside the frame
yaw_sign: 1  # -1 if the file's positive direction is left
pitch_sign: 1  # -1 if angles or directions are positive down, or pixels count from the bottom
forward_sign: 1  # -1 if the forward component points backwards

valid_column: null  # 1 or 0, true or false, unless one of the next two is set
valid_values: null
min_confidence: null
lost_value: null  # what every gaze column holds in a lost sample

label_column: label  # read if present
fixation_labels: [fixation]
saccade_labels: [saccade]
blink_labels: [blink]  # these samples are invalid
participant_column: participant  # read if present
trial_columns: null  # each trial is a recording; null takes `trial`, if time starts again
activity_column: null
frame_column: null
reading_column: null  # 1 or 0, true or false
