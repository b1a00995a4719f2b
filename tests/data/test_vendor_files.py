"""Vendors' files as people really have them: renamed, zipped, of other versions, and with known faults."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from gazebench.data.recording import ACTIVITY, READING, SACCADE, Span, make_recording
from gazebench.errors import DataError
from gazebench.events import IVT
from tests.data import writers
from tests.data.common import FORMATS, assert_same_gaze, ids, load, load_one
from tests.data.writers import START_NS, gaze_path, save, write_columns

PATH = gaze_path(participant="p1")
VENDORS = [name for name in FORMATS if name not in ("table", "gear")]


def smooth_path(rate_hz):
    time_ms = np.arange(0, 8000, 1000 / rate_hz)
    noise = np.random.default_rng(0).normal(0, 0.02, (2, len(time_ms)))
    return make_recording(time_ms, *(writers.scanpath(time_ms) + noise))


def saccades(recording):
    return np.sum(IVT().detect(recording).kind == SACCADE)


def zipped(folder):
    archive = shutil.make_archive(str(folder), "zip", folder)
    shutil.rmtree(folder)
    return archive


@pytest.mark.parametrize("name", VENDORS)
def test_a_file_is_known_by_its_content(tmp_path, name):
    reader, file, write = FORMATS[name]
    path = write(tmp_path / "made" / file, PATH)
    save(tmp_path / "study/notes.txt", "Tuesday\n")
    save(tmp_path / "study/answers.csv", "person,age\np1,30\n")
    path.rename(tmp_path / "study/walk.dat")
    corpus = load(reader, tmp_path / "study")
    assert ids(corpus) == ["walk"]
    assert_same_gaze(corpus.recordings[0], PATH)


@pytest.mark.parametrize("name", VENDORS)
def test_a_zip_archive_reads_like_its_folder(tmp_path, name):
    reader, file, write = FORMATS[name]
    write(tmp_path / "study" / file, PATH)
    unpacked = load_one(reader, tmp_path)
    zipped(tmp_path / "study")
    packed = load_one(reader, tmp_path)
    assert_same_gaze(packed, PATH)
    assert (packed.id, packed.participant) == (unpacked.id, unpacked.participant)


@pytest.mark.parametrize("name", VENDORS)
def test_a_damaged_archive_is_not_passed_over(tmp_path, name):
    reader, file, write = FORMATS[name]
    write(tmp_path / file, PATH)
    save(tmp_path / "more.zip", b"PK\x03\x04 cut short")
    with pytest.raises(DataError, match=r"more\.zip.*damaged"):
        load(reader, tmp_path)


def test_a_renamed_file_that_lacks_a_column_names_it(tmp_path):
    save(tmp_path / "walk.csv", "timestamp [ns],azimuth [deg]\n1,2\n")
    with pytest.raises(DataError, match=r"no column 'elevation \[deg\]'"):
        load("pupil_cloud", tmp_path)


def test_words_in_an_export_match_whatever_their_case(tmp_path):
    path = writers.write_tobii_pro_lab(tmp_path / "export.tsv", [PATH])
    text = path.read_text(encoding="utf-8")
    for word in "Eye Tracker", "Saccade", "p1":
        text = text.replace(word, f"{word.upper()} ", 1)
    found = load_one("tobii", save(path, text))
    assert_same_gaze(found, PATH)
    assert (found.label[0], found.participant) == (SACCADE, "p1")


def test_aea_direct_downloads_keep_their_scenes(tmp_path):
    for seed, sequence in enumerate(
        ["loc1_script1_seq1_rec1", "loc1_script1_seq1_rec2", "loc2_script1_seq1_rec1"]
    ):
        folder = tmp_path / f"AriaEverydayActivities_1.0.0_{sequence}_mps_eye_gaze"
        writers.write_aria(folder / "general_eye_gaze.csv", gaze_path(seed))
        if seed:
            zipped(folder)
    assert [r.group for r in load("aea", tmp_path).recordings] == ["loc1_script1"] * 2 + ["loc2_script1"]


def test_renamed_aria_copies_are_one_recording(tmp_path):
    writers.write_aria(tmp_path / "p1_general_eye_gaze.csv", PATH)
    writers.write_aria(tmp_path / "p1_personalized_eye_gaze.csv", gaze_path(1))
    assert_same_gaze(load_one("aria", tmp_path), PATH)


@pytest.mark.parametrize("name", ["ritw", "ritw_seattle"])
def test_ritw_prefers_personalized_gaze_and_labels_activities(tmp_path, name):
    getattr(writers, f"write_{name}")(tmp_path, [gaze_path(n, reading=n) for n in (0, 1)])
    general = sorted(tmp_path.rglob("general_eye_gaze.csv"))
    writers.write_aria(general[0].with_name("personalized_eye_gaze.csv"), gaze_path(5))
    corpus = load(name, tmp_path)
    assert_same_gaze(corpus.recordings[0], gaze_path(5))
    assert_same_gaze(corpus.recordings[1], gaze_path(1))
    assert any("1 of 2 recordings have no personalized gaze" in note for note in corpus.notes)
    assert [[span.label for span in r.spans[ACTIVITY]] for r in corpus.recordings] == [["other"], ["reading"]]
    assert_same_gaze(load(name, tmp_path, calibration="general").recordings[0], gaze_path(0))


def test_egtea_actions_follow_the_video_and_not_the_gaze_clock(tmp_path):
    path = writers.write_begaze(tmp_path / "gaze_data/OP01-R01-Soup.txt", gaze_path(samples=500))
    rows = path.read_text().splitlines()
    # The gaze clock runs twice as fast as the video's.
    doubled = [f"{2 * int(row[:9])}{row[9:]}" if row[0].isdigit() else row for row in rows]
    save(path, "\n".join(doubled) + "\n")
    actions = [
        (1000, 3000, "Cut"),
        (2500, 4000, "Inspect/Read"),
        (5000, 6000, "Take"),
        (50_000, 51_000, "Mix"),
    ]
    table = "# Clip ID (Unique, used only internally); Clip Prefix; Video Session\n" + "".join(
        f"1; clip; OP01-R01-Soup; {start}; {end}; {verb} bowl,cup; {verb}; bowl,cup\n"
        for start, end, verb in actions
    )
    save(tmp_path / "action_annotation/raw_annotations/action_labels.csv", table)
    found = load_one("egtea", tmp_path)
    assert found.spans[ACTIVITY] == (Span(2000, 5000, "Cut"), Span(6000, 8000, "Inspect/Read"))
    assert [span.label for span in found.spans[READING]] == ["other", "reading", "other"]


def test_begaze_uses_the_other_eye_without_a_jump(tmp_path):
    truth = smooth_path(60)
    x, y = 640 + 1108.5 * np.tan(np.radians([truth.yaw_deg, -truth.pitch_deg])) - [[0], [160]]
    lost = (np.arange(len(x)) // 7 % 2 == 1) | (np.arange(len(x)) > 300)
    columns = {"Time": np.round(truth.time_ms * 1000).astype(int)}
    columns |= {"L POR X [px]": np.where(lost, 0, x - 30), "L POR Y [px]": np.where(lost, 0, y)}
    columns |= {"R POR X [px]": x + 30, "R POR Y [px]": y}
    write_columns(tmp_path / "a.txt", columns, "\t", above="## Calibration Area:\t1280\t960\n")
    found = load_one("begaze", tmp_path)
    assert found.valid.all() and saccades(found) == saccades(truth)
    np.testing.assert_allclose(found.yaw_deg, truth.yaw_deg, atol=0.3)


def test_newer_begaze_has_a_recording_for_each_trial_and_no_custom_ones(tmp_path):
    writers.write_begaze_trials(tmp_path / "study.txt", [PATH, gaze_path(1, participant="p2")])
    save(tmp_path / "events.txt", "[BeGaze]\nTable Header for Fixations:\n")
    corpus = load("begaze", tmp_path)
    assert [(r.id, r.participant) for r in corpus.recordings] == [
        ("study/p1/Trial001", "p1"),
        ("study/p2/Trial002", "p2"),
    ]
    assert_same_gaze(corpus.recordings[0], PATH)
    np.testing.assert_array_equal(corpus.recordings[0].label[PATH.valid], PATH.label[PATH.valid])
    assert any("1280 x 960" in note for note in corpus.notes)


def test_tobii_points_behind_the_camera_are_lost(tmp_path):
    yaw = np.where(np.arange(120) % 40 == 5, PATH.yaw_deg + 180, PATH.yaw_deg)
    writers.write_tobii3(tmp_path / "gazedata.gz", replace(PATH, yaw_deg=yaw))
    found = load_one("tobii", tmp_path)
    assert np.flatnonzero(PATH.valid & ~found.valid).tolist() == [5, 45, 85]
    np.testing.assert_allclose(found.yaw_deg[found.valid], PATH.yaw_deg[found.valid], atol=1e-4)


@pytest.mark.parametrize(
    ("unit", "per_ms", "sensor"),
    [("", 1000, True), ("", 1, False), (" [ms]", 1, True), (" [µs]", 1000, False)],
)
def test_tobii_pro_lab(tmp_path, unit, per_ms, sensor):
    recordings = [PATH, gaze_path(1, participant="p2")]
    writers.write_tobii_pro_lab(tmp_path / "export.tsv", recordings, unit, per_ms, sensor)
    corpus = load("tobii", tmp_path)
    assert [(r.id, r.participant) for r in corpus.recordings] == [
        ("export/Recording1", "p1"),
        ("export/Recording2", "p2"),
    ]
    for found, truth in zip(corpus.recordings, recordings, strict=True):
        assert_same_gaze(found, truth)
        np.testing.assert_array_equal(found.label[truth.valid], truth.label[truth.valid])


def test_pro_lab_without_3d_points_names_the_columns(tmp_path):
    save(tmp_path / "export.tsv", "Recording timestamp\tGaze point X\tGaze point Y\n0\t1\t2\n")
    with pytest.raises(DataError, match="no column 'Gaze point 3D X'"):
        load("tobii", tmp_path)


def test_renamed_core_files_keep_their_own_sidecars_and_pupils_are_no_gaze(tmp_path):
    for seed, name in enumerate(["read", "walk"]):
        path = writers.write_pupil_core(tmp_path / f"{name}_gaze_positions.csv", gaze_path(seed))
    save(path, path.read_text().replace("gaze_timestamp", "world_timestamp"))
    write_columns(tmp_path / "walk_blinks.csv", {"start_timestamp": [3001.0], "duration": [0.03]})
    save(tmp_path / "pupils.csv", "timestamp,confidence,norm_pos_x,norm_pos_y,diameter\n1,1,0.5,0.5,30\n")
    assert [r.valid.sum() for r in load("pupil_core", tmp_path).recordings] == [117, 115]


@pytest.mark.parametrize("jump_s", [-2900, 70_000])
def test_a_jump_of_the_core_clock_becomes_a_gap(tmp_path, jump_s):
    jumped = replace(PATH, time_ms=PATH.time_ms + np.where(np.arange(120) < 60, 0, jump_s * 1000))
    writers.write_pupil_core(tmp_path / "gaze_positions.csv", jumped)
    corpus = load("pupil_core", tmp_path)
    (found,) = corpus.recordings
    np.testing.assert_allclose(found.yaw_deg, PATH.yaw_deg, atol=1e-4)
    assert found.duration_s == pytest.approx(PATH.duration_s + 1, abs=0.05) and "jumps" in corpus.notes[0]


def test_core_ignores_blinks_that_never_end(tmp_path):
    writers.write_pupil_core(tmp_path / "gaze_positions.csv", PATH)
    write_columns(tmp_path / "blinks.csv", {"start_timestamp": [2999.0], "duration": [8.0]})
    corpus = load("pupil_core", tmp_path)
    assert_same_gaze(corpus.recordings[0], PATH)
    assert "blinks.csv" in corpus.notes[0]


@pytest.mark.parametrize("pattern", ["b01bb", "b" * 50 + "0" * 170 + "b" * 20 + "1" * 90, "01"])
def test_core_rows_from_one_eye_invent_no_saccade(tmp_path, pattern):
    truth = smooth_path(240)
    eyes = np.resize(list(pattern), len(truth.valid))
    offset_deg = np.select([eyes == "0", eyes == "1"], [-2, 2], 0)
    path = writers.write_pupil_core(
        tmp_path / "gaze_positions.csv", replace(truth, yaw_deg=truth.yaw_deg + offset_deg)
    )
    base_data = ["base_data", *({"b": "7.1-0 7.1-1"}.get(eye, f"7.1-{eye}") for eye in eyes)]
    save(
        path,
        "".join(f"{row},{cell}\n" for row, cell in zip(path.read_text().split(), base_data, strict=True)),
    )
    found = load_one("pupil_core", tmp_path)
    assert found.valid.all() and abs(saccades(found) - saccades(truth)) <= 1
    assert np.median(np.abs(found.yaw_deg - truth.yaw_deg)) < 0.2


def test_invisible_has_its_mean_rate(tmp_path):
    uneven = replace(PATH, time_ms=np.cumsum(np.resize([4, 4, 4, 8], 120)) - 4.0)
    found = load_one("pupil_cloud", writers.write_pupil_cloud(tmp_path / "gaze.csv", uneven))
    assert 1000 / found.interval_ms == pytest.approx(200, rel=0.01)


def test_surface_files_do_not_stop_a_run(tmp_path):
    writers.write_pupil_cloud(tmp_path / "rec/gaze.csv", PATH)
    for name in "rec/gaze_positions_on_surface_Screen.csv", "enrichment/gaze.csv":
        save(tmp_path / name, "timestamp [ns],gaze detected on surface\n1,true\n")
    corpus = load("pupil_cloud", tmp_path)
    assert ids(corpus) == ["rec"] and list(corpus.left_out) == ["enrichment"]


def test_an_older_neon_player_export_goes_through_the_lens(tmp_path):
    x, y, matrix, distortion = writers.neon_pixels(PATH)
    folder, time_ns = tmp_path / "rec/neon_player/exports/000", START_NS + PATH.time_ms.astype(int) * 10**6
    write_columns(folder / "gaze.csv", {"timestamp [ns]": time_ns, "gaze x [px]": x, "gaze y [px]": y})
    blinks = {"start timestamp [ns]": time_ns[[14]], "end timestamp [ns]": time_ns[[16]]}
    write_columns(folder / "blinks.csv", blinks)
    save(folder / "world_timestamps.csv", "# timestamps [seconds],pts\n0.0,0\n")
    typical = load("pupil_cloud", tmp_path)
    assert ids(typical) == ["rec"] and "typical Neon camera" in typical.notes[0]
    np.testing.assert_allclose(typical.recordings[0].yaw_deg, PATH.yaw_deg, atol=1.5)
    camera = {"camera_matrix": matrix, "distortion_coefficients": [distortion]}
    save(tmp_path / "rec/scene_camera.json", json.dumps(camera))
    assert_same_gaze(load_one("pupil_cloud", tmp_path), PATH)


def test_a_native_neon_recording(tmp_path):
    pytest.importorskip("pupil_labs.neon_recording")
    folder = writers.write_neon_native(tmp_path / "rec", PATH)
    start_ns = START_NS + 1000 * 10**6
    save(folder / "blinks ps1.raw", np.array([start_ns, start_ns + 20 * 10**6], "<i8").tobytes())
    save(folder / "blinks ps1.time", np.array([start_ns], "<i8").tobytes())
    zipped(folder)
    found = load_one("pupil_cloud", tmp_path)
    assert (found.id, found.participant, found.start_ns) == ("rec", "p1", START_NS)
    assert np.flatnonzero(~found.valid).tolist() == [14, 15, 16, 50, 51]
    for name in "yaw_deg", "pitch_deg":
        np.testing.assert_allclose(*(getattr(r, name)[found.valid] for r in (found, PATH)), atol=1e-3)
    for name, cause in ("calibration.bin", "calibration.bin is missing"), ("gaze ps1.time", r"\.time files"):
        (writers.write_neon_native(tmp_path / "damaged", PATH) / name).unlink()
        with pytest.raises(DataError, match=cause):
            load("pupil_cloud", tmp_path / "damaged")


def test_a_native_neon_recording_names_the_package_unless_it_is_exported(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pupil_labs.neon_recording", None)
    writers.write_neon_native(tmp_path / "rec", PATH)
    with pytest.raises(DataError, match="pip install pupil-labs-neon-recording"):
        load("pupil_cloud", tmp_path)
    writers.write_pupil_cloud(tmp_path / "rec/neon_player/exports/000/gaze.csv", PATH)
    assert_same_gaze(load_one("pupil_cloud", tmp_path), PATH)


BIDS = "sub-01/beh/sub-01_task-walk_recording-eye{}_physio.tsv.gz"


@pytest.mark.parametrize("per_ms", [1, 0.001, 1000, 1 / 20])
def test_bids_time_in_any_unit(tmp_path, per_ms):
    writers.write_bids(tmp_path / BIDS.format(1), PATH, per_ms=per_ms)
    found = load_one("bids", tmp_path)
    assert_same_gaze(found, PATH)
    assert (found.id, found.participant) == ("sub-01/beh/sub-01_task-walk", "01")
    assert [span.label for span in found.spans[ACTIVITY]] == ["walk"]


def test_bids_combines_two_eyes_inherits_metadata_and_skips_other_signals(tmp_path):
    for number, (eye, offset_deg) in enumerate({"left": 1, "right": -1}.items(), start=1):
        writers.write_bids(
            tmp_path / BIDS.format(number), replace(PATH, yaw_deg=PATH.yaw_deg + offset_deg), eye
        )
    (tmp_path / "sub-01/beh/sub-01_task-walk_events.json").rename(tmp_path / "task-walk_events.json")
    save(tmp_path / "sub-01/beh/sub-01_task-walk_physio.tsv.gz", "1\n2\n")
    save(tmp_path / "task-walk_physio.json", json.dumps({"Columns": ["cardiac"], "SamplingFrequency": 50}))
    np.testing.assert_allclose(load_one("bids", tmp_path).yaw_deg, PATH.yaw_deg, atol=1e-3)


def test_bids_without_a_screen_needs_one(tmp_path):
    writers.write_bids(tmp_path / BIDS.format(1), PATH)
    events = tmp_path / "sub-01/beh/sub-01_task-walk_events.json"
    save(events, events.read_text().replace("0.6}", "60}"))
    with pytest.raises(DataError, match="in metres"):
        load("bids", tmp_path)
    events.unlink()
    with pytest.raises(DataError, match="Set size_px and fov_deg"):
        load("bids", tmp_path)
    assert_same_gaze(load_one("bids", tmp_path, size_px=[800, 600], fov_deg=90), PATH)
