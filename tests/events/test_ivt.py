"""The plain procedure, used where the median interval is 12 ms or more."""

import numpy as np
import pytest
from pytest import approx

from gazebench.data.geometry import angles_to_ray
from gazebench.data.recording import FIXATION as F
from gazebench.data.recording import SACCADE as S
from gazebench.data.recording import make_recording
from gazebench.data.simulator import Simulator
from gazebench.events import IVT
from tests.events.helpers import along_horizon, spans

NAN = np.nan


def test_runs_become_events_with_their_means():
    events = IVT(threshold_deg_s=20).detect(along_horizon([0, 0.1, 0.2, 4, 8, 8.1, 8.1, 8.1]))
    assert spans(events) == [[F, 0, 40, 60], [S, 60, 80, 100], [F, 100, 140, 140 + 75]]
    assert events.time_ms == approx([20, 70, 120])
    assert events.yaw_deg == approx([0.1, 6, 8.1])


def test_threshold_is_the_median_plus_three_scaled_deviations_inside_segments():
    # Speeds 10, 20, 30, 40 and 200 deg/s: median 30, MAD 10. The jump across the gap does not count.
    events = IVT().detect(along_horizon([0, 1, 3, 6, 10, 30, NAN, NAN, 80], interval_ms=100))
    assert events.threshold_deg_s == approx(30 + 3 * 1.4826 * 10)
    assert spans(events) == [[F, 0, 400, 1050], [S, 500, 500, 1050], [F, 800, 800, 1050]]  # known at the end


def test_a_still_recording_gets_the_floor_and_a_fixed_threshold_may_lie_below_it():
    recording = along_horizon([0, 0, 0, 0.3, 0.3, 0.3])  # one step at 15 deg/s
    assert IVT().detect(recording).kind.tolist() == [F]
    assert IVT().detect(recording).threshold_deg_s == 20
    assert IVT(threshold_deg_s=10).detect(recording).kind.tolist() == [F, S, F]


def test_speed_is_along_the_great_circle():
    # At 60 degrees up, 1 degree of yaw in 20 ms is 25 deg/s, not 50.
    recording = make_recording([0, 20, 40], [0, 1, 1], [60, 60, 60])
    assert IVT(threshold_deg_s=26).detect(recording).kind.tolist() == [F]
    assert IVT(threshold_deg_s=24).detect(recording).kind.tolist() == [F, S, F]


def test_speed_over_lost_samples_uses_the_time_that_passed():
    events = IVT(threshold_deg_s=20).detect(along_horizon([0, 0, NAN, NAN, 1, 1]))  # 1 degree in 60 ms
    assert spans(events) == [[F, 0, 100, 175]]
    assert events.time_ms == approx([(0 + 20 + 80 + 100) / 4])


def test_step_is_undefined_across_a_gap():
    events = IVT(threshold_deg_s=20).detect(along_horizon([0, 0, 5, NAN, NAN, NAN, 9, 9]))
    np.testing.assert_allclose(events.step_deg(), [[5, 0], [NAN, NAN], [NAN, NAN]])


def events_by_loop(recording):
    """The procedure one sample at a time: kind, start and end of each event."""
    time_ms = recording.time_ms[recording.valid]
    rays = angles_to_ray(recording.yaw_deg, recording.pitch_deg)[recording.valid]
    gap_ms = max(75, 2.5 * np.median(np.diff(recording.time_ms)))
    speeds = {
        i: np.degrees(np.arccos(min(1, rays[i] @ rays[i - 1]))) * 1000 / (time_ms[i] - time_ms[i - 1])
        for i in range(1, len(rays))
        if time_ms[i] - time_ms[i - 1] <= gap_ms
    }
    median = np.median(list(speeds.values()))
    threshold = max(20, median + 3 * 1.4826 * np.median([abs(speed - median) for speed in speeds.values()]))
    events = []
    for i, time in enumerate(time_ms):
        kind = S if speeds.get(i, 0) > threshold else F
        if i not in speeds or kind != events[-1][0]:
            events.append([kind, time, time])
        events[-1][2] = time
    return events


@pytest.mark.parametrize(("rate_hz", "jitter"), [(10, 0.2), (30, 0.2), (72, 0.2), (1000 / 12, 0)])
def test_matches_the_procedure_written_as_a_loop(rate_hz, jitter):
    (recording,) = Simulator(
        participants=1,
        recordings_per_participant=1,
        duration_s=30,
        rate_hz=rate_hz,
        jitter_intervals=jitter,
        tracker_noise_deg=0.2,
        blinks_per_min=40,
    ).generate()
    assert [event[:3] for event in spans(IVT().detect(recording))] == events_by_loop(recording)
