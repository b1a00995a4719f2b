"""Write recordings as trackers do. The geometry is worked out here again, not taken from the readers.

`write_<format>(path, recording)` writes one file, and `write_<dataset>(folder, recordings)` a whole layout.
"""

import gzip
import json
from datetime import datetime, timedelta
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from gazebench.data.recording import FIXATION, SACCADE, make_recording

START_NS = 1_700_000_000_123_456_000
PERSONAL_NAME = "Ada Lovelace"


def gaze_path(seed=0, samples=120, interval_ms=20, **about):
    """Jumps and rests within 20 degrees, off centre so that a wrong sign shows, with three lost samples."""
    rng = np.random.default_rng(seed)
    index = np.arange(samples)
    targets = rng.uniform([-10, -16], [20, 6], (samples // 10 + 1, 2))[index // 10]
    yaw, pitch = (targets + rng.normal(0, 0.1, (samples, 2))).T
    label = np.where(index % 10 == 0, SACCADE, FIXATION)
    return make_recording(index * interval_ms, yaw, pitch, (index < 14) | (index > 16), label=label, **about)


def scanpath(time_ms, seed=0):
    """Yaw and pitch without noise: a saccade of 40 ms after each fixation of 250 to 450 ms."""
    rng = np.random.default_rng(seed)
    count = int(time_ms[-1] / 250) + 2
    start_ms = np.cumsum(rng.uniform(250, 450, count))
    targets = rng.uniform([-15, -16], [20, 6], (count + 1, 2))
    knots_ms = np.stack([start_ms, start_ms + 40], axis=1).ravel()
    return np.array([np.interp(time_ms, knots_ms, angle.repeat(2)[1:-1]) for angle in targets.T])


def _ray(recording):
    yaw, pitch = np.radians(recording.yaw_deg), np.radians(recording.pitch_deg)
    return np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)


def _ticks(recording, per_ms, start=0):
    return np.round(recording.time_ms * per_ms).astype(np.int64) + start


def _labels(recording, fixation, saccade, other):
    label = np.full(len(recording.valid), FIXATION) if recording.label is None else recording.label
    return np.select([label == FIXATION, label == SACCADE], [fixation, saccade], other)


def save(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text.encode() if isinstance(text, str) else text
    path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
    return path


def write_columns(path, columns, separator=",", missing="", above="", newline="\n"):
    """Each column is an array, or one value for every row."""

    def text(value):
        if isinstance(value, float):
            return missing if np.isnan(value) else f"{value:.8f}"
        return str(value)

    cells = [map(text, column.tolist()) for column in np.broadcast_arrays(*columns.values())]
    rows = [separator.join(row) for row in [columns, *zip(*cells, strict=True)]]
    return save(path, (above + "\n".join(rows) + "\n").replace("\n", newline))


def write_table(path, recording):
    columns = {"time_ms": recording.time_ms}
    if recording.participant:
        columns["participant"] = recording.participant
    if recording.label is not None:
        columns["label"] = _labels(recording, "fixation", "saccade", "")
    return write_columns(path, columns | {"yaw_deg": recording.yaw_deg, "pitch_deg": recording.pitch_deg})


def write_tables(folder, recordings):
    for recording in recordings:
        write_table(Path(folder, f"{recording.id}.csv"), recording)
    return Path(folder)


def write_aria(path, recording, header="oldest"):
    right, up, forward = _ray(recording)
    yaw, pitch = np.arctan(-right / forward), np.arctan(up / forward)
    eyes = {
        "left_yaw_rads_cpf": np.arctan(np.tan(yaw) - 0.1),
        "right_yaw_rads_cpf": np.arctan(np.tan(yaw) + 0.1),
    }
    both = {"yaw_rads_cpf": yaw, "pitch_rads_cpf": pitch}
    columns = {
        "oldest": both | {"depth_m": "", "yaw_low_rads_cpf": yaw - 0.02},
        "session": both | {"yaw_low_rads_cpf": yaw - 0.02, "depth_m": "", "session_uid": "a1b2"},
        "vergence": eyes | {"pitch_rads_cpf": pitch, "depth_m": 0.3, "session_uid": "a1b2"},
        "gen2": both | {name: angle + 0.05 for name, angle in eyes.items()},
    }[header]
    return write_columns(path, {"tracking_timestamp_us": _ticks(recording, 1000, 87_000_000)} | columns)


def write_aea(folder, recordings):
    """Each recording gets a location and script of its own, and so its own group."""
    for n, recording in enumerate(recordings):
        name = f"loc{n // 5 + 1}_script{n % 5 + 1}_seq1_rec1"
        write_aria(Path(folder, name, "mps/eye_gaze/general_eye_gaze.csv"), recording, "session")
    return Path(folder)


def write_nymeria(folder, recordings):
    for n, recording in enumerate(recordings):
        name = f"20230101_s0_{recording.participant or f'alias_{n}'}_act{n}_abc{n:03}"
        path = Path(folder, name, "recording_head/mps/eye_gaze/general_eye_gaze.csv")
        write_aria(path, recording, "vergence")
    return Path(folder)


def _is_reading(recording):
    return np.mean(reading_flags(recording) == 1) > 0.5


def write_ritw(folder, recordings):
    """The wearer is in the column `Subject`."""
    for n, recording in enumerate(recordings):
        write_aria(Path(folder, f"mps/mps_u{n:03}_vrs/eye_gaze/general_eye_gaze.csv"), recording, "vergence")
    columns = {
        "UID": [f"u{n:03}" for n in range(len(recordings))],
        "ActivityType": ["reading_positive" if _is_reading(r) else "negative" for r in recordings],
        "Subject": [recording.participant or "" for recording in recordings],
    }
    write_columns(Path(folder, "metadata.csv"), columns)
    return Path(folder)


def write_ritw_seattle(folder, recordings, start_s=0):
    people = sorted({str(recording.participant) for recording in recordings})
    for n, recording in enumerate(recordings):
        home = Path(folder, f"recording_{1000 + n}")
        write_aria(home / "mps/eye_gaze/general_eye_gaze.csv", recording, "vergence")
        about = {"date": "09-18", "pt_id": people.index(str(recording.participant))}
        about |= {"reading": bool(_is_reading(recording)), "whisper_start": start_s}
        save(home / "metadata.json", json.dumps(about | {"whisper_end": recording.duration_s + 1}))
    return Path(folder)


def _pixels(recording, width, height, fov_deg):
    right, up, forward = _ray(recording)
    focal = width / 2 / np.tan(np.radians(fov_deg / 2))
    return width / 2 + focal * right / forward, height / 2 - focal * up / forward


def write_begaze(path, recording, version="3.1"):
    """Gaze outside the 60-degree frame reads back as invalid."""
    x, y = np.nan_to_num(_pixels(recording, 1280, 960, 60))
    frame = (recording.time_ms * 24 / 1000).astype(int)
    eye = "L" if version == "3.1" else "B"
    columns = {"Time": _ticks(recording, 1000, 300_000_000), "Type": "SMP", "Trial": 1}
    columns |= {"L POR X [px]": 5.0, "L POR Y [px]": 5.0} | {f"{eye} POR X [px]": x, f"{eye} POR Y [px]": y}
    timecode = [f"{n // 86400:02}:{n // 1440 % 60:02}:{n // 24 % 60:02}:{n % 24:02}" for n in frame]
    columns |= {"Frame": frame if version == "3.1" else timecode, "Aux1": ""}
    columns[f"{eye} Event Info"] = _labels(recording, "Fixation", "Saccade", "-")
    above = f"## [BeGaze]\n## Version:\tBeGaze {version}\n## Subject:\t{PERSONAL_NAME}\n"
    above += "## Calibration Area:\t1280\t960\n##\n"
    return write_columns(path, columns, "\t", above=above, newline="\r\n")


def write_begaze_trials(path, recordings):
    """Newer BeGaze. Each recording is a trial, and a custom trial repeats its first half."""
    tables = []
    for number, recording in enumerate(recordings, start=1):
        x, y = _pixels(recording, 1280, 960, 60)
        columns = {"RecordingTime [ms]": 5000.5 + recording.time_ms, "Trial": f"Trial{number:03}"}
        columns |= {"Participant": recording.participant or "P01", "Category Group": "Eye"}
        columns["Category Binocular"] = np.where(
            recording.valid, _labels(recording, "Visual Intake", "Saccade", "-"), "Blink"
        )
        columns |= {"Point of Regard Binocular X [px]": x, "Point of Regard Binocular Y [px]": y}
        header, *rows = write_columns(path, columns, "\t", "-").read_text().splitlines(keepends=True)
        mark = "\t".join([*rows[0].split("\t")[:3], "Information", "Separator", "-", "-\n"])
        custom = [row.replace("Trial0", "CustomTrial0") for row in rows[: len(rows) // 2]]
        tables += [mark, *rows, *custom]
    return save(path, header + "".join(tables))


def _person_numbers(recordings):
    people = [recording.participant or recording.id for recording in recordings]
    return [sorted(set(people)).index(person) + 1 for person in people]


def write_egtea(folder, recordings):
    for n, (person, recording) in enumerate(zip(_person_numbers(recordings), recordings, strict=True)):
        prefix, version = ("OP", "3.1") if person % 2 else ("P", "3.4")
        write_begaze(Path(folder, f"gaze_data/{prefix}{person:02}-R{n + 1:02}-Soup.txt"), recording, version)
    return Path(folder)


def write_pupil_cloud(path, recording):
    """`path` is the gaze.csv. Lost samples are blinks, which keep their angles."""
    columns = {"recording id": "r1", "timestamp [ns]": _ticks(recording, 10**6, START_NS), "worn": "1.0"}
    columns["fixation id"] = _labels(recording, "1", "", "")
    columns["blink id"] = np.where(recording.valid, "", "1")
    columns["azimuth [deg]"], columns["elevation [deg]"] = np.nan_to_num(
        [recording.yaw_deg, recording.pitch_deg]
    )
    about = {"wearer_id": recording.participant, "wearer_name": PERSONAL_NAME}
    save(Path(path).with_name("info.json"), json.dumps(about))
    return write_columns(path, columns)


def write_pupil_core(path, recording, points=True):
    """`path` is the gaze_positions.csv, from a 1280 x 720 camera of 90 degrees. Some points are mirrored."""
    right, up, forward = np.nan_to_num(_ray(recording), nan=0.5)
    x, y = np.nan_to_num(_pixels(recording, 1280, 720, 90), nan=9)
    scale = np.where(np.arange(len(x)) % 7, 400, -400) if points else np.nan
    columns = {"gaze_timestamp": 3000 + recording.time_ms / 1000}
    columns["world_index"] = (recording.time_ms * 30 / 1000).astype(int)
    columns["confidence"] = np.where(recording.valid, 0.9, 0.3)
    columns |= {"norm_pos_x": x / 1280, "norm_pos_y": 1 - y / 720}
    for axis, value in zip("xyz", (right, -up, forward), strict=True):
        columns[f"gaze_point_3d_{axis}"] = scale * value
    return write_columns(path, columns)


def _tobii_points(recording):
    right, up, forward = np.nan_to_num(_ray(recording))
    return np.round(700 * np.stack([-right, up, forward], axis=1), 6).tolist()


def _write_json_lines(path, records):
    return save(path, "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))


def write_tobii3(path, recording):
    samples = zip(recording.time_ms / 1000, recording.valid, _tobii_points(recording), strict=True)
    records = [
        {"type": "gaze", "timestamp": time_s, "data": {"gaze2d": [0.5, 0.5], "gaze3d": point} if ok else {}}
        for time_s, ok, point in samples
    ]
    return _write_json_lines(path, records)


def write_tobii2(path, recording):
    """`path` is the segments/1/livedata.json.gz."""
    records = []
    times = _ticks(recording, 1000, 484_000_000).tolist()
    for ts, ok, point in zip(times, recording.valid, _tobii_points(recording), strict=True):
        records += [
            {"ts": ts + 30_001, "s": 0, "ac": [0, -9.8, 0]},
            {"ts": ts, "s": int(not ok), "gp3": point},
        ]
    about = {"pa_id": recording.participant, "pa_info": {"Name": PERSONAL_NAME}}
    save(Path(path).parents[2] / "participant.json", json.dumps(about))
    return _write_json_lines(path, records)


def write_tobii_pro_lab(path, recordings, unit="", per_ms=1000, sensor=True):
    """With decimal commas, and a row of the gyroscope after each sample."""
    point_unit = " [HUCS mm]" if unit else ""
    header = [f"Recording timestamp{unit}", *(f"Gaze point 3D {axis}{point_unit}" for axis in "XYZ")]
    rows = [[*header, "Eye movement type", "Gyro X", "Participant name", "Recording name", "Sensor"]]
    for number, recording in enumerate(recordings, start=1):
        names = [recording.participant or "p1", f"Recording{number}"]
        events = np.where(recording.valid, _labels(recording, "Fixation", "Saccade", ""), "EyesNotFound")
        samples = zip(_ticks(recording, per_ms), _tobii_points(recording), events, strict=True)
        for tick, point, event in samples:
            cells = [str(value).replace(".", ",") if any(point) else "" for value in point]
            rows.append([str(tick), *cells, event, "", *names, "Eye Tracker"])
            rows.append([str(tick + 3 * per_ms), "", "", "", event, "0,1", *names, "Gyroscope"])
    return save(path, "\ufeff" + "".join("\t".join(row if sensor else row[:-1]) + "\n" for row in rows))


def write_bids(path, recording, eye="cyclopean", per_ms=1):
    """`path` is the _physio.tsv.gz. The screen is 800 x 600 and 90 degrees wide."""
    x, y = _pixels(recording, 800, 600, 90)
    rows = zip(recording.time_ms * per_ms, x, y, strict=True)
    about = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "RecordedEye": eye}
    about |= {"PhysioType": "eyetrack", "SamplingFrequency": 1000 / recording.interval_ms}
    name = Path(path).name
    save(Path(path).with_name(name.replace(".tsv.gz", ".json")), json.dumps(about))
    screen = {"ScreenResolution": [800, 600], "ScreenSize": [1.2, 0.9], "ScreenDistance": 0.6}
    events = Path(path).with_name(name.partition("_recording")[0] + "_events.json")
    save(events, json.dumps({"StimulusPresentation": screen}))
    return save(path, "".join(f"{t:.4f}\t{x:.8f}\t{y:.8f}\n" for t, x, y in rows).replace("nan", "n/a"))


def neon_pixels(recording, focal=900.0, centre=(810.0, 590.0), k1=-0.1, k4=0.2):
    """Through a lens of OpenCV's rational model. Also its camera matrix and distortion coefficients."""
    right, up, forward = np.nan_to_num(_ray(recording), nan=0.5)
    x, y = right / forward, -up / forward
    gain = focal * (1 + k1 * (x**2 + y**2)) / (1 + k4 * (x**2 + y**2))
    matrix = [[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]]
    return centre[0] + gain * x, centre[1] + gain * y, matrix, [k1, 0, 0, 0, 0, k4, 0, 0]


def write_neon_native(folder, recording):
    """Lost samples are those in which the glasses are not worn."""
    x, y, matrix, distortion = neon_pixels(recording)
    save(folder / "gaze ps1.raw", np.stack([x, y], axis=1).astype("<f4").tobytes())
    save(folder / "gaze ps1.time", _ticks(recording, 10**6, START_NS).astype("<i8").tobytes())
    save(folder / "worn ps1.raw", (255 * recording.valid).astype("u1").tobytes())
    camera = np.concatenate([np.ravel(matrix), distortion, np.eye(4).ravel()]).astype("<f8").tobytes()
    save(folder / "calibration.bin", b"\x01123456" + 3 * camera + bytes(4))
    save(folder / "info.json", json.dumps({"wearer_id": recording.participant, "app_version": "2.9.31"}))
    return folder


def write_gear(path, recording):
    """`path` is named like 01_Reading.csv."""
    columns = {"eyeDataTimestamp": 1, "eyeDataRelativeTimestamp": 7000.5 + recording.time_ms}
    columns["gazeHasValue"] = recording.valid
    columns |= {f"gazeDirection_{axis}": value for axis, value in zip("xyz", _ray(recording), strict=True)}
    return write_columns(path, columns | {"info": ""}, missing="NA")


def write_eyenavgs(path, recording, time="timestep", frozen=False):
    """`path` is named like user1_room.csv. The head turns throughout, and the eyes converge."""
    from scipy.spatial.transform import Rotation

    rows = 2 * len(recording.valid)
    eye = np.arange(rows) % 2
    head = Rotation.from_euler("YXZ", np.linspace([0, -0.3, 0.2], [4, 0.4, -0.2], rows))
    angles = np.nan_to_num([-recording.yaw_deg, recording.pitch_deg]).T.repeat(2, axis=0)
    vergence = Rotation.from_euler("Y", (2.0 * eye - 1)[:, None], degrees=True)
    gaze = (head * Rotation.from_euler("YX", angles, degrees=True) * vergence).as_quat()
    gaze[~recording.valid.repeat(2)] = [0, 0, 0, 1]
    columns = {"ViewIndex": eye}
    for name, quaternions in ("Quaternion", head.as_quat()), ("GazeQ", gaze[:1] if frozen else gaze):
        columns |= {f"{name}{axis}": value for axis, value in zip("XYZW", quaternions.T, strict=True)}
    return write_columns(path, columns | {time: _ticks(recording, 1).repeat(2) + 3 * eye})


def write_unity(path, recording):
    start = datetime(2020, 1, 23, 3, 4, 5)
    dates = [f"{start + timedelta(milliseconds=ms):%m/%d/%Y %H:%M:%S.%f}" for ms in recording.time_ms]
    angles = {"Euler_x": -recording.pitch_deg % 360, "Euler_y": recording.yaw_deg % 360}
    return write_columns(path, {"Date": dates, "Kind": "gaze"} | angles)


def write_desktop(folder, recordings):
    """Six activities for each person, in one archive, with no header and no time."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    with ZipFile(Path(folder, "DesktopActivity.zip"), "w") as archive:
        for number, recording in enumerate(recordings):
            right, up, forward = np.nan_to_num(_ray(recording), nan=1)
            half_width = np.tan(np.radians(50))
            x, y = 0.5 + right / forward / half_width / 2, 0.5 + up / forward / half_width / 2 * 16 / 9
            rows = [
                f"{x:.8f},{y:.8f}" if valid else ","
                for x, y, valid in zip(x, y, recording.valid, strict=True)
            ]
            person = f"P{number // 6 + 1}"
            activity = ("BROWSE", "PLAY", "READ", "SEARCH", "WATCH", "WRITE")[number % 6]
            archive.writestr(f"DesktopActivity/{person}/{person}_{activity}.csv", "\n".join(rows) + "\n")


def write_errands(folder, recordings):
    """Each person is in the shop for the second and third quarters of the recording."""
    for number, recording in enumerate(recordings):
        right, up, forward = np.nan_to_num(_ray(recording), nan=1)
        focal = 0.5 / np.tan(np.radians(30))
        gaze = {"x": 0.5 + focal * right / forward, "y": 0.5 - focal * up / forward * 4 / 3}
        own = Path(folder, f"data/Participant{number:02}")
        write_columns(own / "gaze_positions.csv", {"time": recording.time_ms / 1000} | gaze)
        events = np.where(recording.valid, _labels(recording, "Fixation", "Saccade", "-"), "Blink")
        write_columns(own / "events.csv", {"event strings": events})
    seconds = np.array([recording.duration_s for recording in recordings])
    shop = {"Enter Shop (time in seconds)": seconds / 4, "Leave Shop (time in seconds)": 3 * seconds / 4}
    write_columns(Path(folder, "info/annotation.csv"), {"Participant": np.arange(len(seconds)) * 1.0} | shop)


def reading_flags(recording):
    """1, 0 or -1 for each sample."""
    labels = recording.labels_at("reading", recording.time_ms)
    return np.select([labels == "reading", labels == "other"], [1, 0], -1)
