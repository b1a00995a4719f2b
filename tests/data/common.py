from functools import partial

import numpy as np

from gazebench.data.dataset import Dataset
from gazebench.settings import preset
from tests.data import writers

ARIA = "rec/mps/eye_gaze/general_eye_gaze.csv"
# The dataset that reads it, the file under the root, and its writer.
FORMATS = {
    **{
        f"aria_{header}": ("aria", ARIA, partial(writers.write_aria, header=header))
        for header in ("oldest", "session", "vergence", "gen2")
    },
    "begaze_3.1": ("begaze", "rec.txt", writers.write_begaze),
    "begaze_3.4": ("begaze", "rec.txt", partial(writers.write_begaze, version="3.4")),
    "pupil_cloud": ("pupil_cloud", "rec/gaze.csv", writers.write_pupil_cloud),
    "pupil_core": ("pupil_core", "rec/exports/000/gaze_positions.csv", writers.write_pupil_core),
    "tobii2": ("tobii", "rec/segments/1/livedata.json.gz", writers.write_tobii2),
    "tobii3": ("tobii", "rec/gazedata.gz", writers.write_tobii3),
    "gear": ("gear", "01_Reading.csv", writers.write_gear),
    "eyenavgs_nthu": ("eyenavgs", "user1_room.csv", writers.write_eyenavgs),
    "eyenavgs_rutgers": ("eyenavgs", "user101_room.csv", partial(writers.write_eyenavgs, time="Timestamp")),
    "table": ("table", "rec.csv", writers.write_table),
}
VIVE = {
    "time_column": "time(100ns)",
    "time_unit": "100ns",
    "direction_columns": [f"gaze_direct_L.{axis}" for axis in "xyz"],
    "other_eye_columns": [f"gaze_direct_R.{axis}" for axis in "xyz"],
    "yaw_sign": -1,
}
VARJO = {
    "time_column": "raw_timestamp",
    "time_unit": "ns",
    "direction_columns": [f"gaze_forward_{axis}" for axis in "xyz"],
    "valid_column": "status",
    "valid_values": [2],
}


def dataset(name, root, **settings):
    return Dataset.from_config(preset("dataset", name) | {"root": root} | settings)


def load(name, root, **settings):
    return dataset(name, root, **settings).load()


def load_one(name, root, **settings):
    (recording,) = load(name, root, **settings).recordings
    return recording


def ids(corpus):
    return [recording.id for recording in corpus.recordings]


def assert_same_gaze(found, expected):
    np.testing.assert_array_equal(found.valid, expected.valid)
    for name in ("time_ms", "yaw_deg", "pitch_deg"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=0, atol=1e-4)
