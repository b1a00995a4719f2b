import numpy as np
import pytest

from gazebench.data.recording import ACTIVITY, READING, Span, make_recording
from gazebench.data.shift import add_noise, resample, rotate
from gazebench.errors import DataError

TIME_MS = np.array([0, 10, 20, 30, 1000, 1010, 1020, 1030])


def labelled(**more):
    activity = ["a", "a", "b", "b", "", "a", "a", "a"]
    return make_recording(5000 + TIME_MS, np.arange(8), np.zeros(8), activity=activity, **more)


def test_runs_of_labels_become_spans_that_do_not_cross_into_a_gap():
    recording = labelled(reading=True)
    assert recording.spans == {
        ACTIVITY: (Span(0, 20, "a"), Span(20, 40, "b"), Span(1010, 1040, "a")),
        READING: (Span(0, 1040, "reading"),),
    }
    assert recording.labels_at(ACTIVITY, [-1, 0, 19.9, 20, 40, 1030, np.nan]).tolist() == [
        *("", "a", "a", "b", "", "a", "")
    ]
    assert recording.labels_at("absent", [0]).tolist() == [""]


def test_labels_follow_their_samples_when_rows_are_sorted():
    recording = make_recording([10, 0, 20], [1, 2, 3], [0, 0, 0], activity=["b", "a", "b"])
    assert recording.spans[ACTIVITY] == (Span(0, 10, "a"), Span(10, 30, "b"))


def test_overlapping_spans_are_refused():
    with pytest.raises(DataError, match="overlap: 0 to 20 ms and 15 to 30 ms"):
        labelled().with_spans(ACTIVITY, [Span(15, 30, "b"), Span(0, 20, "a")])


def test_a_window_is_a_recording_of_its_own():
    window = labelled(frame=np.arange(8)).between(5, 30)
    assert (window.time_ms.tolist(), window.frame.tolist()) == ([0, 10], [1, 2])
    assert (window.start_ns, window.interval_ms) == (5010 * 10**6, 10)
    assert window.spans == {ACTIVITY: (Span(0, 10, "a"), Span(10, 20, "b"))}
    assert len(labelled().between(100, 200).time_ms) == 0


def test_a_window_forgets_the_turns_before_it():
    turning = make_recording(np.arange(6) * 10, [0, 120, -120, 0, 1, 2], np.zeros(6))
    assert turning.between(30, 60).yaw_deg.tolist() == [0, 1, 2]


def test_origin_follows_the_gaze_as_read():
    recording = labelled(id="a")
    assert add_noise(rotate(resample(recording, 50), 10), 1).origin == labelled(id="b").origin
    assert make_recording(TIME_MS, np.arange(8), np.ones(8)).origin != recording.origin
