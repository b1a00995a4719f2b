from collections import Counter

import numpy as np
import pytest

from gazebench.data.recording import ACTIVITY, READING
from gazebench.errors import ConfigError, DataError
from tests.data import writers
from tests.data.common import load
from tests.data.writers import gaze_path, save, write_columns, write_tables

HEADER = "recording,start_ms,end_ms,activity\n"


@pytest.fixture
def study(tmp_path):
    """Recordings of 2,400 ms."""
    names = ["day1/p1_read", "day1/p2_Read", "day2/p2_walk", "day2/p3_rest"]
    return write_tables(tmp_path, [gaze_path(seed, id=id) for seed, id in enumerate(names)])


def spans(corpus, name=ACTIVITY):
    return [list(recording.spans.get(name, ())) for recording in corpus.recordings]


def write_late(folder, start_ms, **columns):
    path = gaze_path()
    gaze = {"time_ms": path.time_ms + start_ms, "yaw_deg": path.yaw_deg, "pitch_deg": path.pitch_deg}
    write_columns(folder / "a.csv", gaze | columns)


def test_from_a_column_whatever_its_case_and_spaces(tmp_path):
    write_late(tmp_path, 0, doing=np.repeat(["read", " Read", "read", "NA", "", "on  foot"], 20))
    assert spans(load("table", tmp_path, activity_column="doing")) == [
        [(0, 1200, "read"), (2000, 2400, "on foot")]
    ]


def test_from_ids(study):
    corpus = load("table", study, activity_pattern="_(read|walk)", reading_activity="read")
    assert spans(corpus) == [[(0, 2400, "Read")]] * 2 + [[(0, 2400, "walk")], []]
    assert spans(corpus, READING) == [[(0, 2400, "reading")]] * 2 + [[(0, 2400, "other")], []]
    assert corpus.notes == ("1 of 4 recordings have no activity.",)
    with pytest.raises(ConfigError, match="finds no activity"):
        load("table", study, activity_pattern="cook")


def test_classes_can_be_picked(study):
    corpus = load("table", study, activity_pattern="_(.*)", activities=["READ", "cook"])
    assert spans(corpus) == [[(0, 2400, "READ")]] * 2 + [[], []]
    assert corpus.notes[0] == "No recording has these activities: cook."
    assert "other class(es) are dropped" in corpus.notes[1]
    with pytest.raises(ConfigError, match="none of the activities"):
        load("table", study, activity_pattern="_(.*)", activities="cook")


def test_gear_and_seattle_bring_their_own(tmp_path):
    writers.write_gear(tmp_path / "gear/01_search.csv", gaze_path())
    assert spans(load("gear", tmp_path / "gear")) == [[(0, 2400, "Search")]]
    writers.write_ritw_seattle(tmp_path / "seattle", [gaze_path(reading=1)], start_s=1)
    assert spans(load("ritw_seattle", tmp_path / "seattle")) == [[(1000, 2400, "reading")]]


def test_the_simulator_brings_its_own():
    corpus = load("sim_reading", None, participants=1, recordings_per_participant=1)
    seconds = Counter()
    for start_ms, end_ms, label in spans(corpus)[0]:
        seconds[label] += (end_ms - start_ms) / 1000
    assert list(dict(seconds.most_common())) == ["reading", "looking around"]
    assert seconds.total() == pytest.approx(180, rel=0.01)


def test_from_a_table_as_people_save_it(study):
    rows = [
        "\ufeffRecording;Start (ms);End (ms);Activity;remark",
        "P1_read.csv;1000,5;9999;cook;",
        "day1\\p1_read;0;1000,5; Cook ;",
        "day1/p1_read;0;1000,5; Cook ;twice",
        ";;;;",
        "p3_rest;0;500;cook;excluded",
        "p2_walk;100;200;cook;",
    ]
    save(study / "labels.csv", "\r\n".join(rows))
    corpus = load("table", study, activity_spans="labels.csv", exclude="*rest", resample_hz=25)
    assert spans(corpus) == [[(0, 1000.5, "cook"), (1000.5, 2400, "cook")], [], [(100, 200, "cook")]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("day1/p1_red,0,900,a", "no recording 'day1/p1_red'.*Did you mean day1/p1_read"),
        ("p1_read,0,900,a\np1_read,800,1000,b", "in day1/p1_read, two activity spans overlap"),
        ("p1_read,900,100,a", "must end after it starts"),
        ("p1_read,0,,a", "must end after it starts"),
        ("p1_read,0,1,a\np2_walk,1,2.3,b", "look like seconds"),
        ("p1_read,1700000000000,1700000001000,a", "lies outside day1/p1_read, which lasts 2400 ms"),
        ("p1_read,0,900,", "none of the recordings"),
    ],
)
def test_doubtful_spans_are_refused(study, rows, cause):
    table = save(study / "labels.csv", HEADER + rows)
    with pytest.raises(DataError, match=rf"dataset\.activity_spans: .*labels\.csv: .*{cause}"):
        load("table", study, activity_spans=table)


@pytest.mark.parametrize(("start_ms", "cause"), [(500, "fit two clocks"), (90_000, "lies outside")])
def test_spans_on_the_files_own_clock_must_say_so(tmp_path, start_ms, cause):
    write_late(tmp_path, start_ms)
    table = save(tmp_path / "labels.csv", f"{HEADER}a,{start_ms + 100},{start_ms + 900},cook")
    with pytest.raises(DataError, match=f"{cause}.*activity_clock"):
        load("table", tmp_path, activity_spans=table)
    assert spans(load("table", tmp_path, activity_spans=table, activity_clock="device")) == [
        [(100, 900, "cook")]
    ]
