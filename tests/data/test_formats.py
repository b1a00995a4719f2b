import json
import shutil

import numpy as np
import pytest

from gazebench.data.recording import FIXATION, SACCADE, UNLABELLED
from gazebench.errors import DataError
from tests.data import writers
from tests.data.common import ARIA, FORMATS, assert_same_gaze, ids, load, load_one
from tests.data.writers import PERSONAL_NAME, START_NS, gaze_path, reading_flags, save, write_columns

PATH = gaze_path(participant="p1")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_angles_from_a_folder_or_a_file(tmp_path, name):
    reader, file, write = FORMATS[name]
    path = write(tmp_path / file, PATH)
    corpus = load(reader, tmp_path)
    assert_same_gaze(corpus.recordings[0], PATH)
    assert ids(corpus) == ids(load(reader, path)) == ids(load(reader, path.parent))
    assert ids(corpus) == [file.split("/")[0].split(".")[0]]
    assert PERSONAL_NAME not in repr(corpus)


@pytest.mark.parametrize("name", ["begaze_3.1", "begaze_3.4", "pupil_cloud", "table"])
def test_vendor_labels_are_kept(tmp_path, name):
    reader, file, write = FORMATS[name]
    np.testing.assert_array_equal(load_one(reader, write(tmp_path / file, PATH)).label, PATH.label)


def test_aria_pitch_is_not_elevation(tmp_path):
    columns = {
        "tracking_timestamp_us": [0, 100_000],
        "yaw_rads_cpf": [np.pi / 4, 0],
        "pitch_rads_cpf": np.pi / 4,
    }
    found = load_one("aria", write_columns(tmp_path / ARIA, columns))
    np.testing.assert_allclose([found.yaw_deg, found.pitch_deg], [[-45, 0], [35.26439, 45]], atol=1e-4)


def test_aria_refuses_degrees(tmp_path):
    columns = {"tracking_timestamp_us": [0, 100_000], "yaw_rads_cpf": [9, 12], "pitch_rads_cpf": 0}
    with pytest.raises(DataError, match="cannot be radians"):
        load("aria", write_columns(tmp_path / ARIA, columns))


def test_aria_loads_one_copy_of_each_recording(tmp_path):
    writers.write_aria(tmp_path / "a/MPS/eye_gaze/generalized_eye_gaze.csv", PATH)
    writers.write_aria(tmp_path / "a/MPS/eye_gaze/personalized_eye_gaze.csv", gaze_path(1))
    writers.write_aria(tmp_path / "a/eyegaze.csv", gaze_path(2))
    writers.write_aria(tmp_path / ARIA, gaze_path(3))
    writers.write_aria(tmp_path / "renamed_gaze.csv", gaze_path(4))
    general, personalized = load("aria", tmp_path), load("aria", tmp_path, calibration="personalized")
    assert ids(general) == ["a", "rec", "renamed_gaze"]
    assert_same_gaze(general.recordings[0], PATH)
    assert_same_gaze(personalized.recordings[0], gaze_path(1))
    assert "no personalized" in personalized.left_out["rec"]


def test_aea_groups_a_scenes_two_wearers_and_says_that_people_recur(tmp_path):
    for seed, name in enumerate(
        ["loc1_script2_seq3_rec1", "loc1_script2_seq4_rec2", "loc2_script2_seq3_rec1"]
    ):
        writers.write_aria(tmp_path / name / "mps/eye_gaze/general_eye_gaze.csv", gaze_path(seed))
    corpus = load("aea", tmp_path)
    assert [r.group for r in corpus.recordings] == ["loc1_script2", "loc1_script2", "loc2_script2"]
    assert "recur" in corpus.notes[0]


def test_nymeria_names_the_wearer_and_skips_the_observer(tmp_path):
    (folder,) = writers.write_nymeria(tmp_path, [gaze_path(participant="jo_de_vries")]).iterdir()
    writers.write_aria(folder / "recording_observer/mps/eye_gaze/general_eye_gaze.csv", gaze_path(1))
    found = load_one("nymeria", tmp_path)
    assert (found.id, found.participant) == (folder.name, "jo_de_vries")


def test_columbus_takes_labels_and_people_from_its_table(tmp_path):
    writers.write_ritw(tmp_path, [gaze_path(n, reading=n, participant=f"s{n}") for n in (0, 1)])
    writers.write_aria(tmp_path / "mps/mps_x_vrs/eye_gaze/general_eye_gaze.csv", gaze_path(2))
    corpus = load("ritw", tmp_path)
    assert ids(corpus) == ["mps_u000_vrs", "mps_u001_vrs", "mps_x_vrs"]
    assert ["reading" in r.spans and set(reading_flags(r)) for r in corpus.recordings] == [{0}, {1}, False]
    assert "1 of 3" in corpus.notes[0] and "participant_column" in corpus.notes[1]
    with pytest.raises(DataError, match=r"mps_x_vrs.*no Subject"):
        load("ritw", tmp_path, participant_column="Subject")
    named = load("ritw", tmp_path, participant_column="Subject", exclude="*_x_*")
    assert [r.participant for r in named.recordings] == ["s0", "s1"]


def test_seattle_keeps_to_the_activity(tmp_path):
    writers.write_ritw_seattle(tmp_path, [gaze_path(reading=1)], start_s=1)
    found, active = load_one("ritw_seattle", tmp_path), PATH.time_ms >= 1000
    np.testing.assert_array_equal(reading_flags(found), np.where(active, 1, UNLABELLED))
    np.testing.assert_array_equal(found.valid, active)
    assert found.participant == "09-18_0"
    assert_same_gaze(load_one("ritw_seattle", tmp_path, activity_only=False), PATH)


def test_seattle_labels_the_alternating_task_by_its_intervals(tmp_path):
    writers.write_ritw_seattle(tmp_path, [PATH])
    save(tmp_path / "recording_1000/metadata.json", json.dumps({"task": 16, "reading": None}))
    assert "task16_annotations.csv" in load("ritw_seattle", tmp_path).notes[1]
    header = "task,id,calib,start 1,finish 1,start 2,finish 2,start 3,finish 3,end\n"
    save(tmp_path / "task16_annotations.csv", header + "16,1000,0.3,0.5,0.9,1.5,1.9,,,2.1\n")
    every_400_ms = reading_flags(load_one("ritw_seattle", tmp_path))[::20]
    assert every_400_ms.tolist() == [UNLABELLED, 0, 1, 0, 1, 0]


def test_egtea_has_people_and_frames_in_both_versions(tmp_path):
    long = [gaze_path(n, samples=200, interval_ms=330, participant=f"p{n}") for n in (0, 1)]
    save(writers.write_egtea(tmp_path, long) / "action_annotation/test_split1.txt", "OP01-R01-Soup 1 2\n")
    corpus = load("egtea", tmp_path)
    assert [(r.id, r.participant) for r in corpus.recordings] == [
        ("OP01-R01-Soup", "OP01"),
        ("P02-R02-Soup", "P02"),
    ]
    for found in corpus.recordings:
        np.testing.assert_array_equal(found.frame, np.arange(200) * 330 * 24 // 1000)
    with pytest.raises(DataError, match="video_fps"):
        load("egtea", tmp_path, video_fps=20)


def test_begaze_drops_blinks_messages_and_gaze_off_the_frame(tmp_path):
    rows = [
        "640\t480\tFixation",
        "650\t480\tBlink",
        "1280\t480\tFixation",
        "9\t-1\tSaccade",
        "0\t0\tFixation",
    ]
    rows += ["NaN\tNaN\t-", "0\t480\tSaccade"]
    lines = [
        f"{n * 33_000}\tSMP\t{row}\n{n * 33_000 + 1}\tMSG\t# Message: go\n" for n, row in enumerate(rows)
    ]
    header = "## Calibration Area:\t1280\t960\nTime\tType\tL POR X [px]\tL POR Y [px]\tL Event Info\n"
    found = load_one("begaze", save(tmp_path / "a.txt", header + "".join(lines)))
    assert found.valid.tolist() == [True, False, False, False, False, False, True]
    np.testing.assert_allclose(found.yaw_deg[found.valid], [0, -30])


@pytest.mark.parametrize(
    ("reader", "file", "text", "cause"),
    [
        (
            "begaze",
            "a.txt",
            f"[BeGaze]\nSubject:\t{PERSONAL_NAME}\nTable Header for Fixations:\n",
            "lists events",
        ),
        ("begaze", "a.txt", f"## [BeGaze]\n## Subject:\t{PERSONAL_NAME}\tx\n## Area:\t1\t2\n", "no header"),
        ("begaze", "a.txt", "Time\tL POR X [px]\tL POR Y [px]\n1\t2\t3\n", "Calibration Area"),
        (
            "pupil_cloud",
            "gaze.csv",
            "timestamp [ns],gaze detected on surface\n1,true\n",
            "surface coordinates",
        ),
        ("table", "a.csv", f"Study,{PERSONAL_NAME},Lab\nt,x,y\n1,2,3\n", "columns are: t, x, y"),
        ("table", "a.csv", f"time_ms,yaw_deg,pitch_deg\n1,{PERSONAL_NAME},3\n", "line 2: yaw_deg holds text"),
    ],
)
def test_look_alikes_get_a_cause_and_no_name(tmp_path, reader, file, text, cause):
    with pytest.raises(DataError, match=cause) as error:
        load(reader, save(tmp_path / file, text))
    assert PERSONAL_NAME not in str(error.value)


def test_pupil_cloud_keeps_its_clock_wearer_and_frames(tmp_path):
    writers.write_pupil_cloud(tmp_path / "gaze.csv", PATH)
    shown_ns = START_NS + (100 + 50 * np.arange(20)) * 10**6
    write_columns(tmp_path / "world_timestamps.csv", {"recording id": "r1", "timestamp [ns]": shown_ns})
    found = load_one("pupil_cloud", tmp_path)
    assert (found.start_ns, found.participant) == (START_NS, "p1")
    np.testing.assert_array_equal(found.frame, (PATH.time_ms - 100) // 50)


def test_pupil_cloud_drops_samples_from_glasses_not_worn(tmp_path):
    path = writers.write_pupil_cloud(tmp_path / "gaze.csv", PATH)
    save(path, path.read_text().replace(",1.0,", ",0.0,", 2))
    assert load_one("pupil_cloud", path).valid[:3].tolist() == [False, False, True]


def test_pupil_cloud_refuses_two_recordings_in_one_file(tmp_path):
    path = writers.write_pupil_cloud(tmp_path / "gaze.csv", PATH)
    with pytest.raises(DataError, match="2 recordings"):
        load("pupil_cloud", save(path, path.read_text().replace("r1", "r2", 50)))


def test_a_damaged_sidecar_is_named_but_not_quoted(tmp_path):
    writers.write_pupil_cloud(tmp_path / "gaze.csv", PATH)
    save(tmp_path / "info.json", f'{{"wearer_name": "{PERSONAL_NAME}')
    with pytest.raises(DataError, match=r"info\.json is damaged") as error:
        load("pupil_cloud", tmp_path)
    assert PERSONAL_NAME not in str(error.value)


def test_pupil_core_needs_a_camera_without_3d_points(tmp_path):
    path = writers.write_pupil_core(tmp_path / "gaze_positions.csv", PATH, points=False)
    save(path, path.read_text().replace("gaze_timestamp", "timestamp"))
    with pytest.raises(DataError, match="size_px and fov_deg"):
        load("pupil_core", tmp_path)
    assert_same_gaze(load_one("pupil_core", tmp_path, size_px=[1280, 720], fov_deg=90), PATH)


def test_pupil_core_takes_events_from_its_sidecars(tmp_path):
    writers.write_pupil_core(tmp_path / "gaze_positions.csv", PATH)
    write_columns(tmp_path / "fixations.csv", {"start_timestamp": [3000.02, 3000.1], "duration": [40, 20]})
    write_columns(tmp_path / "blinks.csv", {"start_timestamp": [3001.0], "duration": [0.03]})
    found = load_one("pupil_core", tmp_path)
    assert found.label[:8].tolist() == [UNLABELLED, *[FIXATION] * 3, SACCADE, *[FIXATION] * 2, UNLABELLED]
    assert np.flatnonzero(~found.valid).tolist() == [14, 15, 16, 50, 51]
    assert found.frame[[0, 50]].tolist() == [0, 30]


@pytest.mark.parametrize(("name", "part"), [("pupil_core", "000"), ("tobii2", "1")])
def test_parts_of_one_recording_share_a_group(tmp_path, name, part):
    reader, file, write = FORMATS[name]
    write(tmp_path / file, PATH)
    write(tmp_path / file.replace(part, "2"), gaze_path(1))
    corpus = load(reader, tmp_path)
    assert len(set(ids(corpus))) == 2
    assert [r.group for r in corpus.recordings] == ["rec", "rec"]


def test_tobii2_knows_the_participant(tmp_path):
    writers.write_tobii2(tmp_path / FORMATS["tobii2"][1], PATH)
    assert load_one("tobii", tmp_path).participant == "p1"


def test_gear_reads_only_the_second_study_of_a_clone(tmp_path):
    raw = tmp_path / "GEAR2/GazeData/RawGazeData"
    writers.write_gear(raw / "01_Reading.csv", PATH)
    search = writers.write_gear(raw / "02_Search.csv", gaze_path(1))
    lines = search.read_text().splitlines(keepends=True)
    save(search, "".join(lines + lines[-30:]))  # as the logger sometimes does
    writers.write_gear(tmp_path / "GEAR-4-HAR/GazeData/RawGazeDataFromHL2/01_Reading.csv", gaze_path(2))
    save(tmp_path / "GEAR2/GazeData/FeatureFiles/feature_list_P01.csv", "a,b\n1,2\n")
    recordings = load("gear", tmp_path).recordings
    found = [(r.id, r.participant, set(reading_flags(r)), len(r.valid)) for r in recordings]
    assert found == [("01_Reading", "01", {1}, 120), ("02_Search", "02", {0}, 120)]


def test_eyenavgs_leaves_out_frozen_gaze_under_a_moving_head(tmp_path):
    writers.write_eyenavgs(tmp_path / "room/user1_room.csv", PATH)
    writers.write_eyenavgs(tmp_path / "room/user2_room.csv", PATH, frozen=True)
    shutil.copytree(tmp_path / "room", tmp_path / ".git")
    save(tmp_path / "scene_setting.csv", "a,b\n1,2\n")
    corpus = load("eyenavgs", tmp_path)
    assert [(r.id, r.participant) for r in corpus.recordings] == [("room/user1_room", "user1")]
    assert corpus.left_out == {"room/user2_room": "frozen: the gaze quaternion never changes"}
