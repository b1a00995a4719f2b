from dataclasses import replace

import numpy as np
import pytest

from gazebench.data.geometry import great_circle_deg
from gazebench.data.recording import make_recording
from gazebench.data.shift import add_noise, needs_interpolation, resample, rotate
from tests.data.common import assert_same_gaze, load_one
from tests.data.writers import gaze_path, write_table


def test_a_faster_clock_is_interpolated_inside_segments_and_runs_a_gap_late():
    time_ms = np.array([0, 20, 40, 60, 80, 300, 320, 340])
    valid = [0, 1, 1, 0, 1, 1, 1, 0]
    per_sample = {"label": [0, 0, 0, 0, 1, 0, 1, 1], "frame": np.arange(8), "reading": 1}
    found = resample(make_recording(time_ms, time_ms / 10, -time_ms / 20, valid, **per_sample), 1000 / 16)
    np.testing.assert_allclose(found.time_ms, np.arange(27) * 16)
    kept_ms = np.array([32, 48, 64, 80, 304, 320])
    np.testing.assert_allclose(found.time_ms[found.valid], kept_ms + 80)
    np.testing.assert_allclose(found.yaw_deg[found.valid], kept_ms / 10)
    np.testing.assert_allclose(found.pitch_deg[found.valid], -kept_ms / 20)
    assert np.isnan(found.yaw_deg[~found.valid]).all()
    assert found.label[found.valid].tolist() == [0, 0, 1, 1, 0, 1]
    assert found.frame[found.valid].tolist() == [2, 2, 3, 4, 5, 6]
    assert found.spans["reading"] == ((80, 440, "reading"),)


def random_walk(rate_hz, samples):
    rng = np.random.default_rng(0)
    time_ms = (np.arange(samples) + rng.uniform(-0.05, 0.05, samples)) * 1000 / rate_hz
    return make_recording(time_ms, *np.cumsum(rng.normal(0, 0.2, (2, samples)), axis=1))


@pytest.mark.parametrize(("recorded_hz", "rate_hz"), [(9.98, 10), (10.02, 10), (10, 9), (30, 20), (60, 10)])
def test_no_step_of_a_resampled_random_walk_foretells_the_next(recorded_hz, rate_hz):
    walk = random_walk(recorded_hz, 60_000)
    found = resample(walk, rate_hz)
    steps = np.diff(found.yaw_deg)
    assert not needs_interpolation(walk, rate_hz)
    assert abs(np.corrcoef(steps[1:], steps[:-1])[0, 1]) < 0.025  # interpolated, it is 0.03 to 0.25
    assert len(steps) / found.duration_s == pytest.approx(rate_hz, rel=0.01)
    assert found.interval_ms == pytest.approx(1000 / rate_hz, rel=0.01)


@pytest.mark.parametrize("rate_hz", [7, 20, 29, 33, 50, 200])
def test_later_gaze_changes_no_resampled_sample(rate_hz):
    walk = random_walk(30, 100)
    walk = replace(walk, valid=np.arange(100) % 7 != 3)
    for time_ms in np.arange(500, 1000, 13):
        whole, cut = (resample(source, rate_hz).until(time_ms) for source in (walk, walk.until(time_ms)))
        np.testing.assert_array_equal(cut.yaw_deg[cut.valid], whole.yaw_deg[whole.valid])


def test_resampling_to_the_same_rate_changes_nothing():
    path = gaze_path(interval_ms=1000 / 30)
    assert_same_gaze(resample(path, 30), path)


def test_resampling_crosses_the_back_of_the_head_the_short_way():
    found = resample(make_recording([0, 20], [179, -179], [0, 0]), 100)
    np.testing.assert_allclose(found.yaw_deg[found.valid], [179, 180, 181])


def test_noise_has_its_size_and_is_fixed_by_the_id():
    path = gaze_path(samples=5000, id="a")
    noisy = add_noise(path, 0.5)
    added = np.stack([noisy.yaw_deg - path.yaw_deg, noisy.pitch_deg - path.pitch_deg])[:, path.valid]
    np.testing.assert_allclose(np.cov(added), 0.25 * np.eye(2), atol=0.02)
    assert_same_gaze(add_noise(path, 0.5), noisy)
    assert not np.allclose(add_noise(replace(path, id="b"), 0.5).yaw_deg[:10], noisy.yaw_deg[:10])


def test_a_quarter_roll_by_hand():
    found = rotate(make_recording([0, 10, 20], [30, 0, 45], [0, 30, 45]), 90)
    np.testing.assert_allclose([found.yaw_deg, found.pitch_deg], [[0, -30, -54.7356], [30, 0, 30]], atol=1e-4)


def test_a_roll_keeps_every_step_as_long():
    def steps(r):
        return great_circle_deg(r.yaw_deg[1:], r.pitch_deg[1:], r.yaw_deg[:-1], r.pitch_deg[:-1])

    np.testing.assert_allclose(steps(rotate(gaze_path(), 37)), steps(gaze_path()), atol=1e-9)


@pytest.mark.parametrize(
    ("setting", "shift"), [("resample_hz", resample), ("noise_deg", add_noise), ("rotate_deg", rotate)]
)
def test_a_dataset_applies_each_shift(tmp_path, setting, shift):
    path = gaze_path(id="a")
    assert_same_gaze(
        load_one("table", write_table(tmp_path / "a.csv", path), **{setting: 20}), shift(path, 20)
    )
