"""Smoothing and minimum durations, used where the median interval is under 12 ms."""

import numpy as np
import pytest
from pytest import approx

from benchmarks.events import simulated_accuracy
from gazebench.data.recording import FIXATION as F
from gazebench.data.recording import SACCADE as S
from gazebench.events import IVT
from gazebench.events.velocity import smooth_velocity, step_speed
from tests.events.helpers import along_horizon, spans

LOST = None


def path(*legs):
    """Gaze at 500 Hz from time 0. Each leg is a duration in ms and a speed in deg/s, or LOST."""
    durations_ms, speeds = zip((2, 0), *legs, strict=True)
    step_deg = np.repeat(np.array(speeds, float), np.array(durations_ms) // 2) * 0.002
    return along_horizon(np.nancumsum(step_deg), interval_ms=2, valid=~np.isnan(step_deg))


def detect(recording, **settings):
    return spans(IVT(**{"threshold_deg_s": 30, "smoothing_ms": 0} | settings).detect(recording))


def test_smoothed_speed_runs_between_two_means_that_stop_at_gaps():
    trace = along_horizon([0, 1, 3, 7, *[np.nan] * 9, 50, 51], interval_ms=10).trace()
    speed, _ = smooth_velocity(trace, 2)
    np.testing.assert_allclose(speed, [np.nan, 2 / 0.015, 4.5 / 0.02, 5 / 0.015, np.nan, 1 / 0.01])
    np.testing.assert_allclose(smooth_velocity(trace, 1)[0], step_speed(trace))


def test_events_are_known_once_the_next_has_lasted_its_minimum():
    assert detect(path((100, 0), (30, 200), (100, 0))) == [
        [F, 0, 100, 100 + 10],
        [S, 102, 130, 130 + 40],
        [F, 132, 230, 230 + 75],
    ]


def test_smoothing_widens_the_saccade_evenly_and_adds_its_look_ahead():
    # With 4 samples a side the weights are 1 2 3 4 3 2 1 over 16, so 200 deg/s shows 2 samples early.
    recording = path((100, 0), (30, 200), (100, 0))
    assert detect(recording, smoothing_ms=16, min_fixation_ms=0) == [
        [F, 0, 96, 96 + 10 + 6],
        [S, 98, 134, 136 + 6],
        [F, 136, 230, 230 + 75],
    ]


@pytest.mark.parametrize(("duration_ms", "events"), [(8, 1), (10, 3)])
def test_a_saccade_must_last_its_minimum(duration_ms, events):
    assert len(detect(path((100, 0), (duration_ms, 200), (100, 0)))) == events


def test_a_saccade_must_reach_its_peak_and_is_not_confirmed_before():
    assert len(detect(path((100, 0), (30, 44), (100, 0)))) == 1
    assert detect(path((100, 0), (30, 44), (2, 46), (100, 0)))[:2] == [[F, 0, 100, 132], [S, 102, 132, 172]]


def test_the_wobble_after_a_saccade_belongs_to_the_fixation():
    recording = path((100, 0), (30, 200), (14, -60), (100, 0))
    assert [event[:3] for event in detect(recording)] == [[F, 0, 100], [S, 102, 130], [F, 132, 244]]
    assert detect(recording, max_turn_deg=180)[1][:3] == [S, 102, 144]


@pytest.mark.parametrize(("pause_ms", "events"), [(38, 3), (40, 5)])
def test_saccades_are_a_minimum_fixation_apart(pause_ms, events):
    assert len(detect(path((100, 0), (30, 200), (pause_ms, 0), (30, 200), (100, 0)))) == events


@pytest.mark.parametrize("stub_ms", [0, 38])
def test_eyelid_movement_around_a_blink_is_in_no_event(stub_ms):
    recording = path((100, 0), (30, 400), (stub_ms, 0), (200, LOST), (stub_ms + 2, 0), (30, -400), (100, 0))
    events = IVT(threshold_deg_s=30, smoothing_ms=0).detect(recording)
    assert events.kind.tolist() == [F, F]
    assert events.yaw_deg == approx([0, 0], abs=1e-9)


def test_a_saccade_a_whole_fixation_from_a_blink_is_kept():
    recording = path((100, 0), (30, 400), (40, 0), (200, LOST), (42, 0), (30, -400), (100, 0))
    assert [event[0] for event in detect(recording)] == [F, S, F, F, S, F]


@pytest.mark.parametrize("rate_hz", [10, 30, 60, 90, 120, 200, 500, 1000])
@pytest.mark.parametrize("noise_deg", [0.01, 0.05])
def test_the_defaults_find_simulated_saccades_at_every_rate(rate_hz, noise_deg):
    recall, precision = simulated_accuracy(rate_hz, noise_deg)
    assert recall > (0.7 if rate_hz == 10 else 0.9)
    assert precision > 0.9
