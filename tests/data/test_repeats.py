import numpy as np
import pytest

from gazebench import as_recording
from gazebench.data.recording import SACCADE, make_recording
from gazebench.data.repeats import without_repeats
from gazebench.events.ivt import IVT
from tests.data import writers
from tests.data.common import load


def tracked(tracker_hz, seed=0, noise_deg=0.05, log_hz=None, jitter=0.0, near_deg=0.0):
    """20 s of gaze as the tracker measured it, and as a logger wrote it down."""
    rng = np.random.default_rng(seed)
    time_ms = np.arange(0, 20_000, 1000 / tracker_hz)
    gaze = writers.scanpath(time_ms, seed) + rng.normal(0, noise_deg, (2, len(time_ms)))
    frame_ms = 1000 / (log_hz or tracker_hz)
    log_ms = np.cumsum(frame_ms * rng.uniform(1 - jitter, 1 + jitter, int(19_800 / frame_ms)))
    logged = gaze[:, np.searchsorted(time_ms, log_ms + 1e-6) - 1]
    logged += rng.normal(0, near_deg, logged.shape)
    return make_recording(time_ms, *gaze), make_recording(log_ms, *logged)


def saccades(recording):
    return np.sum(IVT().detect(recording).kind == SACCADE)


@pytest.mark.parametrize("near_deg", [0, 0.005])
@pytest.mark.parametrize("jitter", [0, 0.15])
@pytest.mark.parametrize(
    ("tracker_hz", "log_hz"),
    [(10, 90), (30, 36), (30, 60), (30, 72), (30, 500), (50, 90), (60, 72), (60, 120), (90, 144), (120, 360)],
)
def test_a_faster_log_gives_the_trackers_samples(tracker_hz, log_hz, jitter, near_deg):
    truth, log = tracked(tracker_hz, log_hz=log_hz, jitter=jitter, near_deg=near_deg)
    found = without_repeats(log)
    assert 1000 / found.interval_ms == pytest.approx(tracker_hz, rel=0.02)
    assert len(found.time_ms) / found.duration_s == pytest.approx(tracker_hz, rel=0.02)
    assert abs(saccades(found) - saccades(truth)) <= 4
    assert found.time_ms[0] == 0 and (np.diff(found.time_ms) > 0).all()
    assert without_repeats(found) is found


def test_uneven_frames_leave_an_even_clock():
    found = without_repeats(tracked(30, log_hz=72)[1])
    assert np.percentile(np.abs(np.diff(found.time_ms) - 1000 / 30), 95) < 2


def test_a_tracker_without_a_rhythm():
    _, log = tracked(90)
    fresh = np.flatnonzero(np.random.default_rng(0).random(len(log.time_ms)) < 0.6)
    rows = fresh[np.maximum(np.searchsorted(fresh, np.arange(len(log.time_ms)), side="right") - 1, 0)]
    found = without_repeats(make_recording(log.time_ms, log.yaw_deg[rows], log.pitch_deg[rows]))
    assert set(found.yaw_deg) == set(log.yaw_deg[fresh])
    assert len(found.time_ms) < 1.15 * len(fresh)


@pytest.mark.parametrize("tracker_hz", [10, 30, 60, 120, 500])
@pytest.mark.parametrize(("noise_deg", "resolution_deg"), [(0, 1e-3), (0.02, 0.05), (0.05, 0.05), (0.1, 0.5)])
def test_a_still_eye_stays_as_it_is(tracker_hz, noise_deg, resolution_deg):
    truth, _ = tracked(tracker_hz, noise_deg=noise_deg)
    rounded = np.round(np.array([truth.yaw_deg, truth.pitch_deg]) / resolution_deg) * resolution_deg
    still = make_recording(truth.time_ms, *rounded)
    assert without_repeats(still) is still


@pytest.mark.parametrize("near_deg", [0, 0.005])
def test_rests_and_losses_in_a_faster_log_keep_their_length(near_deg):
    _, log = tracked(30, log_hz=72, near_deg=near_deg)
    yaw, pitch = log.yaw_deg.copy(), log.pitch_deg.copy()
    yaw[200:400], pitch[200:400], yaw[720:1080] = yaw[200], pitch[200], np.nan
    found = without_repeats(make_recording(log.time_ms, yaw, pitch, frame=np.arange(len(yaw))))
    assert len(found.time_ms) / found.duration_s == pytest.approx(30, rel=0.03)
    assert found.valid.mean() == pytest.approx(np.isfinite(yaw).mean(), abs=0.02)
    assert found.trace().segment[-1] == 1
    np.testing.assert_array_equal(found.yaw_deg, yaw[found.frame])


def test_pauses_of_a_coarse_tracker_are_not_repeats():
    """Steps of all sizes follow each other, so some of the rounded zeros lie between large ones."""
    rng = np.random.default_rng(0)
    gaze = np.cumsum(rng.normal(size=(2, 6000)) * rng.lognormal(-1, 1.5, 6000).clip(max=5), axis=1)
    coarse = make_recording(np.arange(6000) * 1000 / 60, *np.round(20 * np.sin(gaze / 20)))
    assert without_repeats(coarse) is coarse


@pytest.mark.parametrize("log_hz", [72, 90, 120])
def test_rounded_and_repeated(log_hz):
    truth, log = tracked(60, log_hz=log_hz)
    found = without_repeats(make_recording(log.time_ms, log.yaw_deg.round(1), log.pitch_deg.round(1)))
    assert len(found.time_ms) / found.duration_s == pytest.approx(60, rel=0.02)
    assert abs(saccades(found) - saccades(truth)) <= 4


def test_files_and_frames_agree_and_can_keep_every_row(tmp_path):
    _, log = tracked(30, log_hz=72)
    writers.write_table(tmp_path / "log.csv", log)
    frame = {"time_ms": log.time_ms, "yaw_deg": log.yaw_deg, "pitch_deg": log.pitch_deg}
    corpus = load("table", tmp_path)
    assert "1 of 1 recordings were logged faster" in corpus.notes[0]
    assert len(corpus.recordings[0].time_ms) == len(as_recording(frame).time_ms) < len(log.time_ms) / 2
    kept = load("table", tmp_path, drop_repeats=False).recordings[0], as_recording(frame, drop_repeats=False)
    assert [len(recording.time_ms) for recording in kept] == [len(log.time_ms)] * 2


@pytest.mark.parametrize("interval_ms", [2, 5, 10, 16, 20, 25, 30, 40])
def test_saccades_at_a_steady_pace_are_no_clock(interval_ms):
    for seed in range(5):
        steady = writers.gaze_path(seed, samples=2000, interval_ms=interval_ms)
        assert without_repeats(steady) is steady


def test_a_given_rate_finds_fainter_repeats():
    _, log = tracked(30, log_hz=72, near_deg=0.04)
    assert without_repeats(log) is log
    assert without_repeats(log, tracker_hz=30).interval_ms == pytest.approx(1000 / 30, rel=0.02)
    assert without_repeats(log, tracker_hz=45) is log
