import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation
from xlsxwriter import Workbook

from gazebench.data.readers import files
from gazebench.data.readers.sheet import Sheet
from gazebench.data.readers.table import recording_from_frame
from gazebench.errors import ConfigError, DataError
from tests.data.common import VARJO, VIVE, assert_same_gaze, dataset, ids, load, load_one
from tests.data.writers import START_NS, gaze_path, reading_flags, save, write_columns, write_table

PATH = gaze_path(participant="Zoë 01")
PLAIN = {"time_ms": PATH.time_ms, "yaw_deg": PATH.yaw_deg, "pitch_deg": PATH.pitch_deg}
YAW, PITCH = np.radians(PATH.yaw_deg), np.radians(PATH.pitch_deg)
RAY = np.nan_to_num([np.cos(PITCH) * np.sin(YAW), np.sin(PITCH), np.cos(PITCH) * np.cos(YAW)])
FILLED = PLAIN | {
    "yaw_deg": np.nan_to_num(PATH.yaw_deg, nan=-999),
    "pitch_deg": np.nan_to_num(PATH.pitch_deg, nan=-999),
}
PIXELS = {"pixel_columns": ["x", "y"], "size_px": [1000, 800], "fov_deg": 90}


def quoted(text):
    return re.sub(r"[^,\n]+", r'"\g<0>"', text)


SAVED_AS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: quoted(text).replace(".", ","),
    "byte-order mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr twice, as Python's csv writes on Windows": lambda text: text.replace("\n", "\r\r\n"),
    "units below the header": lambda text: text.replace("\n", "\n[ms],,,deg,-\n", 1),
    "label with a full stop": lambda text: text.replace("fixation", "fixation.", 1),
    "header as numpy writes it": lambda text: "# " + text,
    "columns named in a comment": lambda text: "# pitch_deg,yaw_deg,time_ms\n" + text,
    "cr": lambda text: text.replace("\n", "\r"),
    "header case": lambda text: text.replace("time_ms", " Time (ms) ").replace("yaw_deg", "YAW_DEG"),
    "label case": lambda text: text.replace("fixation", " Fixation"),
    "padding": lambda text: text.replace(",", ", "),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,,,\n \n", 5) + "\n",
    "title": lambda text: "Pilot: time_ms and more,,,,\n\n" + text,
    "comment": lambda text: text + "# the end\n",
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "trailing separator below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "index column": lambda text: "," + text.replace("\n", "\n7,")[:-2],
    "note of two lines": lambda text: "note," + text.replace("\n", '\n"a,\n""b""",')[:-11],
    "no last newline": lambda text: text.rstrip(),
    "missing as words": lambda text: text.replace(",,\n", ",NA,#N/A\n"),
}


@pytest.mark.parametrize("change", SAVED_AS)
@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_tables_as_people_save_them(tmp_path, change, name):
    text = write_table(tmp_path / "clean.csv", PATH).read_text(encoding="utf-8")
    found = load_one("table", save(tmp_path / name, SAVED_AS[change](text)))
    assert_same_gaze(found, PATH)
    np.testing.assert_array_equal(found.label, PATH.label)
    assert (found.id, found.participant) == ("a", "Zoë 01")


def test_a_file_of_many_blocks_keeps_its_rows_and_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 300)
    path = write_table(tmp_path / "a.csv", PATH)
    assert_same_gaze(load_one("table", path), PATH)
    text = path.read_text(encoding="utf-8").replace("\n", "\n\n", 3).replace("\n2000.0", "\n2?00.0")
    with pytest.raises(DataError, match=r"line 105: time_ms holds '2\?00"):
        load("table", save(path, text))


def vive_columns():
    columns = {"time(100ns)": 638_000_000_000_000_000 + (PATH.time_ms * 10_000).astype(np.int64)}
    for eye, lost in ("L", slice(30, 40)), ("R", slice(50, 60)):
        rays = RAY * [[-1], [1], [1]]
        rays[:, lost] = 0
        columns |= {f"gaze_direct_{eye}.{axis}": value for axis, value in zip("xyz", rays, strict=True)}
    return columns


def world_columns():
    head = Rotation.random(120, random_state=0)
    values = [*head.apply(RAY.T).T, *head.as_quat().T]
    return {"time_ms": PATH.time_ms} | dict(zip(["x", "y", "z", "qx", "qy", "qz", "qw"], values, strict=True))


DATES = np.array([datetime(2020, 1, 23, 23, 59, 59) + timedelta(milliseconds=ms) for ms in PATH.time_ms])
with np.errstate(invalid="ignore"):
    X_PX, Y_PX = np.nan_to_num([500 + 500 * RAY[0] / RAY[2], 400 - 500 * RAY[1] / RAY[2]])
MAPPED = {
    "seconds and radians": (
        {"t": PATH.time_ms / 1000, "a": YAW, "b": -PITCH},
        {"time_column": "t", "time_unit": "s", "yaw_column": "a", "pitch_column": "b"}
        | {"angle_unit": "rad", "pitch_sign": -1},
    ),
    "pixels": ({"time_ms": PATH.time_ms, "x": X_PX, "y": Y_PX}, PIXELS),
    "backward z": (
        {"time_ms": PATH.time_ms, "x": 3 * RAY[0], "y": 3 * RAY[1], "z": -3 * RAY[2]},
        {"direction_columns": ["x", "y", "z"], "forward_sign": -1},
    ),
    "fractions": (
        {"time_ms": PATH.time_ms, "x": X_PX / 1000, "y": Y_PX / 800},
        PIXELS | {"pixel_unit": "fraction"},
    ),
    "zeros": ({name: np.nan_to_num(values) for name, values in PLAIN.items()}, {}),
    "angles from 0 to 360": (PLAIN | {"yaw_deg": PATH.yaw_deg % 360, "pitch_deg": PATH.pitch_deg % 360}, {}),
    "no time": ({"yaw_deg": PATH.yaw_deg, "pitch_deg": PATH.pitch_deg}, {"rate_hz": 50}),
    "dates": (
        PLAIN | {"time_ms": [f"{date:%m/%d/%Y %H:%M:%S.%f}" for date in DATES]},
        {"time_format": "%m/%d/%Y %H:%M:%S.%f"},
    ),
    "times of day": (
        PLAIN | {"time_ms": [f"{date:01:%M:%S:%f}"[:-3] for date in DATES - timedelta(hours=1, minutes=1)]},
        {"time_format": "%H:%M:%S:%f"},
    ),
    "vector in a cell": (
        {"time_ms": PATH.time_ms, "gaze": [f"({z:.8f}; {x:.8f}; {y:.8f})" for x, y, z in RAY.T]},
        {"direction_columns": "gaze", "axes": "yzx"},
    ),
    "world": (world_columns(), {"direction_columns": list("xyz"), "head_columns": ["qx", "qy", "qz", "qw"]}),
    "row filter": (
        {name: np.repeat(values, 2) for name, values in PLAIN.items()}
        | {"sensor": ["Gyro", "Eye "] * 120, "yaw_deg": np.c_[["spin"] * 120, PATH.yaw_deg].ravel()},
        {"row_filter": {"sensor": "eye"}},
    ),
    "flag": (FILLED | {"ok": PATH.valid}, {"valid_column": "ok"}),
    "score": (FILLED | {"ok": 0.2 + 0.5 * PATH.valid}, {"valid_column": "ok", "min_confidence": 0.6}),
    "sentinel": (FILLED, {"lost_value": -999}),
    "blinks": (FILLED | {"label": np.where(PATH.valid, "fixation", "Blink")}, {}),
    "vive": (vive_columns(), VIVE),
    "varjo": (
        {"raw_timestamp": START_NS + (PATH.time_ms * 1e6).astype(np.int64), "status": 2 * PATH.valid}
        | {f"gaze_forward_{axis}": value + ~PATH.valid for axis, value in zip("xyz", RAY, strict=True)},
        VARJO,
    ),
}


@pytest.mark.parametrize("name", MAPPED)
def test_settings_map_other_columns_in_files_and_frames(tmp_path, name):
    columns, settings = MAPPED[name]
    assert_same_gaze(load_one("table", write_columns(tmp_path / "a.csv", columns), **settings), PATH)
    assert_same_gaze(recording_from_frame(columns, **settings), PATH)
    assert_same_gaze(recording_from_frame(pl.DataFrame(columns), **settings), PATH)


def test_pandas_frames_with_missing_values():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(PLAIN | {"participant": "p1", "label": ["saccade", None] * 60}).convert_dtypes()
    found = recording_from_frame(frame, id="mine")
    assert_same_gaze(found, PATH)
    assert (found.id, found.participant, found.label[:2].tolist()) == ("mine", "p1", [1, -1])
    frame = pandas.DataFrame({"time_ms": pandas.to_datetime(DATES, utc=True), "gaze": map(tuple, RAY.T)})
    assert_same_gaze(recording_from_frame(frame, direction_columns="gaze"), PATH)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (PLAIN | {"yaw_deg": [1, 2]}, "equally long"),
        (PLAIN | {"yaw_deg": np.ones((120, 2))}, "one value for each sample"),
        (PLAIN | {"time_ms": ["12:00:01"] * 120}, "row 1: time_ms holds.*time_format"),
        (PLAIN | {"participant": ["a"] * 60 + ["b"] * 60}, "2 people or trials"),
        ({"t": [1, 2]}, "no column 'time_ms'"),
    ],
)
def test_bad_frames_are_refused(frame, cause):
    with pytest.raises(DataError, match=cause):
        recording_from_frame(frame)


def test_coded_labels_frames_and_reading(tmp_path):
    extra = {"code": PATH.label + 1.0, "n": np.arange(120) // 2, "book": ["yes", "no", ""] * 40}
    path = write_columns(tmp_path / "a.csv", PLAIN | extra | {"code": (PATH.label + 1.0).astype(str)})
    settings = {"label_column": "code", "fixation_labels": 1, "frame_column": "n", "reading_column": "book"}
    found = load_one("table", path, saccade_labels=[2], **settings)
    np.testing.assert_array_equal([found.label, found.frame], [PATH.label, extra["n"]])
    assert reading_flags(found)[:3].tolist() == [1, 0, -1]
    assert load("table", path, **settings).notes[0].startswith("12 valid samples")


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({"time_ms": PATH.time_ms / 1000}, {}, "0.02 ms apart.*time_unit"),
        ({"time_ms": PATH.time_ms * 1000}, {}, "time_unit"),
        ({"time_ms": PATH.time_ms // 100 * 100}, {}, "rounded"),
        ({"time_ms": PATH.time_ms % 1200}, {}, "starts again at sample 61"),
        ({"time_ms": np.append(0, PATH.time_ms[1:] + 1.7e12)}, {}, "jumps by"),
        ({"time_ms": np.append(np.nan, PATH.time_ms[1:])}, {}, "line 2: time_ms is missing"),
        ({"yaw_deg": YAW, "pitch_deg": PITCH}, {}, "look like radians"),
        ({}, {"angle_unit": "rad"}, "angle_unit"),
        ({"yaw_deg": X_PX, "pitch_deg": Y_PX}, {}, "pixel_columns"),
        (FILLED, {}, "-999 degrees at sample 15.*lost_value"),
        ({"x": X_PX / 1000, "y": Y_PX / 800}, PIXELS, "fractions"),
        ({"x": X_PX - 500, "y": 100 - Y_PX}, PIXELS, "outside size_px"),
        ({"x": RAY[0], "y": RAY[1], "z": -RAY[2]}, {"direction_columns": ["x", "y", "z"]}, "forward_sign"),
        ({"participant": ["a"] * 60 + ["NA"] + ["b"] * 59}, {}, "line 62: participant.*several people"),
        ({"time_ms": PATH.time_ms - 1e6 * (PATH.time_ms > 1000)}, {}, "starts again at sample 52"),
        ({"time_ms": "1/2/2020 10:00:00"}, {"time_format": "%Y-%m-%d %H:%M:%S"}, "line 2.*time_format"),
        ({"g": "(1; 2)"}, {"direction_columns": "g"}, "line 2.*vector of 3"),
        ({"status": 2}, {"valid_column": "status"}, "valid_values"),
        ({"Yaw deg": 1}, {}, "2 columns are named"),
        ({}, {"label_column": "event"}, "no column 'event'"),
        ({"time_ms": [f'"{time:,.0f}"' for time in PATH.time_ms]}, {}, "line 52.*thousands"),
        ({"time_ms": np.arange(120), "x": ["990", '"1,010"'] * 60, "y": 9}, PIXELS, "line 3.*thousands"),
        ({"yaw_deg": ["1"] * 119 + ["1,5"], "note": ""}, {}, "line 121 has 5 cells"),
        ({"pitch_deg": ["1,"] * 119 + ["1,5"]}, {}, "line 121 has 4 cells"),
        ({"note": [""] * 9 + ['5"'] + [""] * 110}, {}, "line 11 has an open quote"),
        ({"note": [""] * 9 + ['5"', '6"'] + [""] * 109}, {}, "line 11 has an open quote"),
        ({"yaw_deg": "1,5"}, {}, "line 2 has 4 cells"),
        ({"pitch_deg": ["1"] * 119 + ["pitch_deg"]}, {}, "header comes again"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, changes, settings, cause):
    with pytest.raises(DataError, match=rf"a\.csv.*{cause}"):
        load("table", write_columns(tmp_path / "a.csv", PLAIN | changes), **settings)


def test_small_angles_can_be_vouched_for():
    found = recording_from_frame(PLAIN | {"yaw_deg": YAW, "pitch_deg": PITCH}, small_angles=True)
    np.testing.assert_array_equal(found.yaw_deg, YAW)


def test_one_stray_row_is_sorted_into_place():
    order = np.insert(np.delete(np.arange(120), 100), 20, 100)
    assert_same_gaze(recording_from_frame({name: values[order] for name, values in PLAIN.items()}), PATH)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pixel_columns": ["x", "y"]}, "needs size_px and fov_deg"),
        ({"valid_values": [2]}, "needs valid_column"),
        (PIXELS | {"angle_unit": "rad"}, "exclude each other"),
        ({"pitch_column": "yaw_deg"}, "column of their own"),
        ({"saccade_labels": ["Fixation"]}, "share a value"),
        ({"direction_columns": ["x", "y"]}, "takes three names"),
        ({"head_columns": "q"}, "needs direction_columns"),
        ({"time_column": "t", "rate_hz": 30}, "either time_column or rate_hz"),
        ({"activity_column": "a", "activity_pattern": "b"}, "exclude each other"),
        ({"time_unit": "min"}, r"dataset\.time_unit"),
    ],
)
def test_settings_that_cannot_apply_are_refused(settings, cause):
    with pytest.raises(ConfigError, match=cause):
        dataset("table", "anywhere", **settings)


def test_a_table_without_a_header(tmp_path):
    path = write_columns(tmp_path / "a.csv", PLAIN, ";")
    save(path, "\ufeff" + path.read_text().partition("\n")[2].replace(".", ","))
    assert_same_gaze(load_one("table", path, column_names=list(PLAIN)), PATH)
    with pytest.raises(DataError, match=r"no header\. Set column_names"):
        load("table", path)


def test_parquet_with_dates_and_lists(tmp_path):
    pl.DataFrame({"t": DATES.tolist(), "gaze": RAY.T.tolist()}).write_parquet(tmp_path / "a.parquet")
    assert_same_gaze(load_one("table", tmp_path, time_column="t", direction_columns="gaze"), PATH)


def test_workbooks(tmp_path):
    def write(**sheets):
        with Workbook(tmp_path / "a.xlsx") as workbook:
            for name, columns in sheets.items():
                pl.DataFrame(columns).fill_nan(None).write_excel(workbook, name, position="B3")

    write(notes={"about": ["a pilot"]}, gaze=PLAIN)
    assert_same_gaze(load_one("table", tmp_path), PATH)
    write(first=FILLED, second=PLAIN)
    assert_same_gaze(load_one("table", tmp_path, worksheet="second"), PATH)
    with pytest.raises(DataError, match=r"set worksheet.*first, second"):
        load("table", tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"time_ms,yaw_deg\n0,1\n", "no column 'pitch_deg'. Its columns are: time_ms, yaw_deg"),
        ("a.csv", "time_ms,yaw_deg,pitch_deg\n0,1,2\n".encode("utf-16"), "UTF-16"),
        ("a.txt", b'{"time_ms": 0}\n', "It is JSON"),
        ("a.csv", b"PK\x03\x04\x00", "workbook"),
        ("a.xlsx", b"time_ms", "not an Excel workbook"),
        ("a.parquet", b"time_ms", "not a Parquet file"),
        ("a.zip", b"PK\x03\x04", "a.zip is damaged"),
    ],
)
def test_other_files_are_told_their_cause(tmp_path, name, content, cause):
    save(tmp_path / name, content)
    with pytest.raises(DataError, match=cause):
        load("table", tmp_path)


def test_a_sidecar_keeps_its_last_row_and_may_have_any_other_column(tmp_path):
    sheet = Sheet(save(tmp_path / "a.csv", "start,word,length\n1,a,0.125\n2,b,3"), ["start"])
    assert sheet.optional("worn") == []
    assert sheet.read("start", ["length"]).rows() == [(1, 0.125), (2, 3)]


def long_table(**columns):
    """Four recordings of 120 samples, one after the other."""
    paths = [gaze_path(seed) for seed in range(4)]
    return paths, {name: np.concatenate([getattr(path, name) for path in paths]) for name in PLAIN} | {
        name: np.repeat(values, 120) for name, values in columns.items()
    }


def test_people_and_trials_in_one_file(tmp_path):
    paths, columns = long_table(participant=["P01", "p1", "P02", "P02"], trial=[1, 2, 1, 2])
    corpus = load("table", write_columns(tmp_path / "all.csv", columns))
    assert ids(corpus) == ["all/P01/1", "all/P01/2", "all/P02/1", "all/P02/2"]
    assert [recording.participant for recording in corpus.recordings] == ["P01", "P01", "P02", "P02"]
    for found, path in zip(corpus.recordings, paths, strict=True):
        assert_same_gaze(found, path)
    assert ids(load("table", tmp_path, exclude=["all/P01", "*/2"])) == ["all/P02/1"]
    with pytest.raises(ConfigError, match="matches no recording"):
        load("table", tmp_path, exclude=["all/P03"])


def test_trials_of_an_unknown_person_stay_together_and_fail_alone(tmp_path):
    _, columns = long_table(block=list("abcd"))
    columns["pitch_deg"][-1] = 200
    write_columns(tmp_path / "all.csv", columns)
    with pytest.raises(DataError, match=r"\(all/d\): pitch_deg is 200"):
        load("table", tmp_path, trial_columns="block")
    corpus = load("table", tmp_path, trial_columns="block", exclude="all/d")
    assert [recording.group for recording in corpus.recordings] == ["all"] * 3


def test_trials_on_one_clock_are_one_recording_unless_named(tmp_path):
    write_columns(tmp_path / "a.csv", PLAIN | {"trial": np.repeat([1, 2], 60)})
    assert ids(load("table", tmp_path)) == ["a"]
    assert ids(load("table", tmp_path, trial_columns="trial")) == ["a/1", "a/2"]


@pytest.mark.parametrize("lag_ms", [0, 1])
def test_people_who_take_turns_are_not_read_as_one(tmp_path, lag_ms):
    _, columns = long_table(subject=list("abcd"))
    columns["time_ms"] += np.repeat(np.arange(4), 120) * lag_ms
    order = np.argsort(columns["time_ms"], kind="stable")
    write_columns(tmp_path / "a.csv", {name: values[order] for name, values in columns.items()})
    with pytest.raises(DataError, match="participant_column=subject"):
        load("table", tmp_path)
    assert ids(load("table", tmp_path, participant_column="subject")) == ["a/a", "a/b", "a/c", "a/d"]


def test_a_row_for_each_eye_is_read_only_if_one_eye_always_comes_first(tmp_path):
    columns = {name: np.repeat(values, 2) for name, values in PLAIN.items()} | {
        "eye": np.tile(["L", "R"], 120)
    }
    columns["yaw_deg"][1::2] -= 3
    assert_same_gaze(load_one("table", write_columns(tmp_path / "a.csv", columns)), PATH)
    order = np.random.default_rng(0).permuted(np.arange(240).reshape(-1, 2), axis=1).ravel()
    path = write_columns(tmp_path / "a.csv", {name: values[order] for name, values in columns.items()})
    with pytest.raises(DataError, match=r"2 values of eye.*row_filter"):
        load("table", path)
    assert_same_gaze(load_one("table", path, row_filter={"eye": "L"}), PATH)


def test_column_names_never_overrule_a_header(tmp_path):
    with pytest.raises(DataError, match="line 1"):
        load(
            "table",
            write_columns(tmp_path / "a.csv", PLAIN),
            column_names=["time_ms", "pitch_deg", "yaw_deg"],
        )


def test_zeros_that_are_meant_are_kept():
    assert recording_from_frame(
        {name: np.nan_to_num(PLAIN[name]) for name in PLAIN}, keep_zeros=True
    ).valid.all()
    assert recording_from_frame(
        PLAIN | {"yaw_deg": np.arange(120) // 10, "pitch_deg": np.zeros(120)}
    ).valid.all()


@pytest.mark.parametrize("noise_deg", [0, 0.02, 0.3])
def test_a_steady_fixation_in_memory_is_not_taken_for_radians(noise_deg):
    yaw, pitch = np.random.default_rng(0).normal(0.5, noise_deg, (2, 180))
    assert recording_from_frame(
        {"time_ms": np.arange(180) / 0.06, "yaw_deg": yaw, "pitch_deg": pitch}
    ).valid.all()
    with pytest.raises(DataError, match="radians"):
        recording_from_frame(PLAIN | {"yaw_deg": YAW, "pitch_deg": PITCH})
