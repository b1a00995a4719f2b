import gzip
import json

import numpy as np
import polars as pl
import pytest

from gazebench.data.geometry import ray_to_angles
from gazebench.data.readers.neon_lens import TYPICAL_NEON, find_lens
from gazebench.data.recording import SACCADE
from gazebench.data.repeats import without_repeats
from gazebench.errors import DataError
from gazebench.events import IVT
from tests.data import writers
from tests.data.common import VARJO, VIVE, ids, load, load_one
from tests.data.writers import reading_flags

pytestmark = pytest.mark.real_data
NEAR_514_740 = pytest.approx(514_740, rel=1e-3)  # rounding decides a few near repeats


@pytest.mark.parametrize(
    ("name", "counts", "medians_deg"),
    [
        ("egtea", (35, 0, 10, 670_348, 621_412), (0.4, -9.8)),
        ("nymeria", (10, 0, 10, 43_776, 43_776), (0.5, -20.6)),
        ("gear", (60, 0, 20, 122_736, 115_036), (-0.2, -17.5)),
        ("desktop", (48, 0, 8, 431_998, 431_998), (-1.9, -4.0)),
        ("errands", (39, 0, 39, 1_697_745, 881_977), (1.4, -1.4)),
        ("eyenavgs", (287, 2, 24, NEAR_514_740, NEAR_514_740), (5.9, -14.3)),
    ],
)
def test_corpora(real_data, name, counts, medians_deg):
    corpus = load(name, real_data / name)
    yaw, pitch = np.concatenate([[r.yaw_deg, r.pitch_deg] for r in corpus.recordings], axis=1)
    people, valid = {r.participant for r in corpus.recordings}, sum(r.valid.sum() for r in corpus.recordings)
    assert (len(corpus.recordings), len(corpus.left_out), len(people), len(yaw), valid) == counts
    np.testing.assert_allclose(np.nanmedian([yaw, pitch], axis=1), medians_deg, atol=0.051)


def test_eyenavgs_has_as_many_events_at_either_frame_rate(real_data):
    logs = load("eyenavgs", real_data / "eyenavgs", drop_repeats=False).recordings
    assert sum(len(log.valid) for log in logs) == 688_140
    at_72_hz = np.array([log.interval_ms < 20 for log in logs])
    for tracker_hz in 30, None:
        recordings = [without_repeats(log, tracker_hz) for log in logs]
        per_s = np.array([len(IVT().detect(recording)) / recording.duration_s for recording in recordings])
        assert np.median(per_s[at_72_hz]) == pytest.approx(np.median(per_s[~at_72_hz]), rel=0.2)


def assert_follows(recording, time, right, up, least=0.9):
    """`right` and `up` are the tracker's own picture of the gaze, in file order."""
    rows = np.unique(np.asarray(time), return_index=True)[1]
    for angle, position in (recording.yaw_deg, right), (recording.pitch_deg, up):
        position = np.asarray(position, float)[rows]
        both = recording.valid & np.isfinite(position)
        ranks = [values[both].argsort().argsort() for values in (angle, position)]
        assert np.corrcoef(ranks)[0, 1] > least


def test_pupil_cloud_signs(real_data):
    root = real_data / "formats/pupil_cloud"
    corpus = load("pupil_cloud", root)
    assert [r.participant is not None for r in corpus.recordings] == [True, False, False]
    for recording in corpus.recordings:
        rows = pl.read_csv(root / recording.id / "gaze.csv", infer_schema_length=None)
        assert_follows(recording, rows["timestamp [ns]"], rows["gaze x [px]"], -rows["gaze y [px]"])


@pytest.mark.parametrize("name", ["mirrored", "with_events"])
def test_pupil_core_signs(real_data, name):
    folder = real_data / "formats/pupil_core" / name
    rows, recording = pl.read_csv(folder / "gaze_positions.csv"), load_one("pupil_core", folder)
    assert_follows(recording, rows["gaze_timestamp"], rows["norm_pos_x"], rows["norm_pos_y"], 0.99)
    assert (recording.label is not None) == (name == "with_events")


def test_neon_pixels_through_the_lens_give_the_vendors_angles(real_data):
    (camera,) = (real_data / "formats/pupil_cloud").glob("*/scene_camera.json")
    rows = pl.read_csv(camera.with_name("gaze.csv"), infer_schema_length=None)
    pixels, angles = rows["gaze x [px]", "gaze y [px]"].to_numpy().T, rows["azimuth [deg]", "elevation [deg]"]
    for lens, tolerance_deg in (find_lens([camera.parent]), 0.02), (TYPICAL_NEON, 2):
        np.testing.assert_allclose(
            ray_to_angles(*lens.rays(*pixels)), angles.to_numpy().T, atol=tolerance_deg
        )


def test_egtea_activities(real_data):
    spans = [span for r in load("egtea", real_data / "egtea").recordings for span in r.spans["activity"]]
    assert {span.label for span in spans} == {"Inspect/Read", "Cut", "Mix", "Move Around"}
    assert sum((span.end_ms - span.start_ms) // 2000 for span in spans) == pytest.approx(1500, rel=0.1)


@pytest.mark.parametrize(
    ("case", "name", "recordings", "rate_hz"),
    [
        ("repeats/30_logged_at_72.csv", "table", 1, 30),
        ("repeats/60_logged_at_120.csv", "table", 1, 60),
        ("bids", "bids", 1, 100),
        ("smi_left_lost", "begaze", 1, 60),
        ("begaze_trials", "begaze", 1, 60),
        ("tobii_behind", "tobii", 1, 100),
        ("tobii_renamed", "tobii", 1, 100),
        ("tobii_pro_lab", "tobii", 1, 50),
        ("core_prefixed", "pupil_core", 2, 120),
        ("core_old_clock", "pupil_core", 1, 120),
        ("core_clock_falls", "pupil_core", 1, 120),
        ("core_long_blinks", "pupil_core", 1, 120),
        ("core_one_eye", "pupil_core", 1, 240),
        ("invisible_clock", "pupil_cloud", 1, 200),
        ("neon_surface", "pupil_cloud", 1, 200),
        ("aea_zips", "aea", 3, 10),
    ],
)
def test_one_path_of_54_saccades_in_awkward_files(real_data, case, name, recordings, rate_hz):
    screen = {"size_px": [800, 600], "fov_deg": 60} if name == "bids" else {}
    corpus = load(name, real_data / "cases" / case, **screen)
    assert len(corpus.recordings) == recordings
    for found in corpus.recordings:
        assert 50 <= np.sum(IVT().detect(found).kind == SACCADE) <= 58
        assert (1000 / found.interval_ms, found.valid.mean()) == pytest.approx((rate_hz, 1), rel=0.01)
        assert (found.yaw_deg[0], found.pitch_deg[0]) == pytest.approx((5, -3), abs=0.2)
        assert np.nanmax(np.abs(found.yaw_deg)) < 20.5 and found.duration_s < 22


UNITY = {"time_column": "Date", "time_format": "%m/%d/%Y %H:%M:%S.%f", "pitch_sign": -1}
EYES = {"direction_columns": ["lx", "ly", "lz"], "other_eye_columns": ["rx", "ry", "rz"]}


@pytest.mark.parametrize(
    ("case", "settings", "recordings", "people"),
    [
        ("zeros", {}, 1, 0),
        ("names", {}, 3, 0),
        ("long_table", {}, 6, 3),
        ("long_table_by_time", {"participant_column": "subject"}, 3, 3),
        ("one_eye_flickers", EYES, 1, 0),
        ("unity_dates", UNITY | {"yaw_column": "Euler_y", "pitch_column": "Euler_x"}, 1, 0),
        ("vector_in_a_cell", {"time_column": "time", "time_unit": "s", "direction_columns": "GazeDir"}, 1, 0),
    ],
)
def test_one_path_of_54_saccades_in_awkward_tables(real_data, case, settings, recordings, people):
    found = load("table", real_data / "cases" / case, **settings).recordings
    assert (len(found), len({recording.participant for recording in found} - {None})) == (recordings, people)
    assert all(50 <= np.sum(IVT().detect(recording).kind == SACCADE) <= 58 for recording in found)
    assert (found[0].yaw_deg[0], found[0].pitch_deg[0]) == pytest.approx((5, -3), abs=0.2)


def test_people_sorted_by_time_are_refused_with_their_column(real_data):
    with pytest.raises(DataError, match="participant_column=subject"):
        load("table", real_data / "cases/long_table_by_time")


def test_tobii_signs(real_data):
    root = real_data / "formats/tobii"
    second, third = load("tobii", root).recordings
    with gzip.open(next(root.rglob("livedata.json.gz"))) as lines:
        time, x, y = np.transpose([[row["ts"], *row["gp"]] for row in map(json.loads, lines) if "gp" in row])
    assert_follows(second, time, x, -y)
    with gzip.open(root / "glasses3/gazedata.gz") as lines:
        rows = [
            [row["timestamp"], *row["data"].get("gaze2d", [np.nan] * 2)] for row in map(json.loads, lines)
        ]
    time, x, y = np.transpose(rows)
    assert_follows(third, time, x, -y)


def test_varjo_signs(real_data):
    (path,) = (real_data / "formats/varjo").iterdir()
    rows = pl.read_csv(path, infer_schema_length=None)
    view = [rows[f"gaze_projected_to_left_view_{axis}"] for axis in "xy"]
    assert_follows(load_one("table", path, **VARJO), rows["raw_timestamp"], *view)


def test_vive_x_points_left(real_data):
    """The logs have no scene camera, but the left eye's origin shows which way x points."""
    root = real_data / "formats/vive"
    corpus = load("table", root, **VIVE)
    assert len(corpus.recordings) == 2
    for recording in corpus.recordings:
        rows = pl.read_csv(root / f"{recording.id}.csv", separator=";", infer_schema_length=None)
        rows = rows.drop_nulls("time(100ns)")
        assert rows["gaze_origin_L.x(mm)"].median() > 20
        seen = np.where(rows["gaze_direct_L.z"] > 0, 1, np.nan)
        assert_follows(
            recording, rows["time(100ns)"], -rows["gaze_direct_L.x"] * seen, rows["gaze_direct_L.y"] * seen
        )


def test_aria_headers_and_layouts(real_data):
    corpus = load("aria", real_data / "formats/aria")
    found = {r.id: r for r in corpus.recordings}
    assert list(found) == ["adt", "aea", "gen1", "gen1/eye_gaze_vergence", "gen2", "hot3d/P0003_c701bd11"]
    assert found["hot3d/P0003_c701bd11"].participant == "P0003"
    # Two of the vendor's models on one recording
    np.testing.assert_allclose(
        np.median(found["gen1"].yaw_deg - found["gen1/eye_gaze_vergence"].yaw_deg), 0, atol=3
    )


def test_aea_names_fall_into_22_groups(real_data, tmp_path):
    for n, name in enumerate((real_data / "formats/aria/aea_sequence_names.txt").read_text().split()):
        writers.write_aria(
            tmp_path / name / "mps/eye_gaze/general_eye_gaze.csv", writers.gaze_path(n, samples=5)
        )
    groups = [recording.group for recording in load("aea", tmp_path).recordings]
    assert (len(groups), len(set(groups))) == (143, 22)


def test_seattle_sidecars(real_data, tmp_path):
    source = real_data / "formats/ritw_seattle"
    alternating = pl.read_csv(source / "task16_annotations.csv", infer_schema=False)["id"]
    for n, id in enumerate(["1", *alternating]):
        gaze = writers.gaze_path(n, samples=400 if n else 700, interval_ms=400)
        writers.write_aria(tmp_path / f"recording_{id}/mps/eye_gaze/general_eye_gaze.csv", gaze)
    (tmp_path / "recording_1/metadata.json").symlink_to(source / "metadata.json")
    (tmp_path / "task16_annotations.csv").symlink_to(source / "task16_annotations.csv")
    steady, *others = load("ritw_seattle", tmp_path, activity_only=False).recordings
    assert steady.participant and set(reading_flags(steady)) == {-1, 1}
    assert len(others) == 135 and np.mean([set(reading_flags(r)) == {-1, 0, 1} for r in others]) > 0.9


def test_rutgers(real_data):
    corpus = load("eyenavgs", real_data / "formats/eyenavgs_rutgers")
    assert (ids(corpus), list(corpus.left_out)) == (["user101_alameda"], ["user104_alameda"])
    assert np.nanmax(np.abs(corpus.recordings[0].yaw_deg)) < 60  # the head's turns are gone


@pytest.mark.parametrize(
    ("file", "name", "settings", "cause"),
    [
        ("begaze_event_export.txt", "begaze", {}, "lists events, not gaze samples"),
        ("begaze_event_export.txt", "table", {}, "dataset=begaze"),
        ("pupil_surface_gaze.csv", "pupil_cloud", {}, "surface coordinates, with no angles"),
        ("pupil_surface_gaze.csv", "table", {}, "gaze position on surface"),
        ("vive_header_only.csv", "table", VIVE, "header and no rows"),
        ("vive_header_only.csv", "table", {}, "has no rows"),
    ],
)
def test_look_alikes(real_data, file, name, settings, cause):
    with pytest.raises(DataError, match=cause):
        load(name, real_data / "formats/refuse" / file, **settings)
