import numpy as np
import pytest
from pytest import approx

from benchmarks.events import behaviour, load
from gazebench.data.recording import FIXATION, SACCADE, UNLABELLED
from gazebench.data.simulator import Simulator
from gazebench.events import IVT, Native
from tests.data.writers import reading_flags

IDEAL = {"tracker_noise_deg": 0, "jitter_intervals": 0, "blinks_per_min": 0, "person_spread": 0}


def one(**settings):
    return Simulator(participants=1, recordings_per_participant=1, **settings).generate()[0]


def test_a_seed_fixes_the_draw_and_more_people_leave_the_first_unchanged():
    few, more = (load("sim_reading", duration_s=5, participants=count) for count in (2, 3))
    assert (len(few), len(more)) == (4, 6)
    for first, second in zip(few, more, strict=False):
        assert first.id == second.id
        np.testing.assert_array_equal(first.yaw_deg, second.yaw_deg)


def test_other_seeds_and_datasets_have_other_people():
    draws = [
        load(name, duration_s=1, seed=seed) for name in ("sim_everyday", "sim_reading") for seed in (0, 1)
    ]
    recordings = [recording for draw in draws for recording in draw]
    assert len({recording.participant for recording in recordings}) == 4 * 20
    assert len({recording.id for recording in recordings}) == 4 * 40
    assert len({np.nansum(recording.yaw_deg) for recording in recordings}) == 4 * 40


def test_the_tracker_does_not_change_the_eye_movements():
    fast, slow = one(rate_hz=500, **IDEAL), one(rate_hz=10, **IDEAL)
    np.testing.assert_allclose(fast.yaw_deg[::50], slow.yaw_deg)
    noisy = one(rate_hz=500, **IDEAL | {"tracker_noise_deg": 0.2})
    assert np.std(noisy.pitch_deg - fast.pitch_deg) == approx(0.2, rel=0.03)


def test_labelled_saccades_hold_all_the_motion_and_follow_the_main_sequence():
    recording = one(rate_hz=1000, drift_deg_s=0, **IDEAL)
    step_deg = np.hypot(np.diff(recording.yaw_deg), np.diff(recording.pitch_deg))
    assert step_deg[recording.label[1:] == FIXATION].max() == 0
    events = Native().detect(recording)
    saccades = np.flatnonzero(events.kind[:-1] == SACCADE)
    amplitude_deg = np.hypot(*(events.position_deg[saccades + 1] - events.position_deg[saccades - 1]).T)
    assert (events.end_ms - events.start_ms)[saccades] == approx(21 + 2.2 * amplitude_deg, abs=1)


def test_reading_goes_right_with_regressions_and_sweeps_back_to_the_next_line():
    events = Native().detect(one(reading_share=1, duration_s=300, drift_deg_s=0, **IDEAL))
    right_deg, up_deg = np.diff(events.position_deg[events.kind == FIXATION], axis=0).T
    sweep = right_deg < -13
    assert np.median(right_deg[right_deg > 0]) == approx(3.4, rel=0.15)
    assert np.mean(right_deg[~sweep] < 0) == approx(0.1, abs=0.04)
    assert np.median(up_deg[sweep]) == approx(-1.3, abs=0.15)


def test_blinks_are_lost_and_unlabelled_and_timestamps_jitter():
    recording = one(duration_s=600, blinks_per_min=20, person_spread=0, jitter_intervals=0.1)
    assert np.mean(~recording.valid) == approx(20 * 0.2 / 60, rel=0.25)
    np.testing.assert_array_equal(recording.label == UNLABELLED, ~recording.valid)
    assert np.ptp(np.diff(recording.time_ms)) == approx(0.4 * 1000 / 60, rel=0.05)


def test_people_differ_more_than_one_persons_recordings():
    rates = np.reshape([len(IVT().detect(recording)) for recording in load("sim_reading")], (20, 2))
    assert rates.mean(axis=1).std() > 3 * rates.std(axis=1).mean()


def test_each_reading_recording_has_both_classes():
    assert all(0.6 < reading_flags(recording).mean() < 0.92 for recording in load("sim_reading"))


@pytest.mark.parametrize(
    ("name", "rate_hz", "events_per_s", "amplitude_deg"),
    [("sim_everyday", 10, 1.95, 12.7), ("sim_reading", 60, 4.85, 3.6)],  # Nymeria; GEAR's Reading files
)
def test_shipped_datasets_resemble_real_ones(name, rate_hz, events_per_s, amplitude_deg):
    recordings = load(name)
    per_s, quartiles_deg = behaviour(recordings)
    assert recordings[0].interval_ms == approx(1000 / rate_hz, rel=0.01)
    assert (per_s, quartiles_deg[1]) == approx((events_per_s, amplitude_deg), rel=0.2)


@pytest.mark.parametrize("duration_s", [0.001, 0.1, 0.3])
def test_very_short_recordings(duration_s):
    assert len(one(duration_s=duration_s, rate_hz=100).time_ms) == max(1, round(duration_s * 100))
