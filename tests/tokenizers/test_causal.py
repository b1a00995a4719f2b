"""Nothing that is asked for at a time depends on later gaze."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gazebench import detect_events, load_tokenizer, make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.errors import ConfigError, DataError
from gazebench.events import IVT, Moved, Tick
from gazebench.events.threshold import RunningThreshold, whole_threshold
from tests.helpers import REPOSITORY, TOKENIZERS, simulated

STORED = sorted((REPOSITORY / "tests/stored/v1/tokenizers").glob("*.json"))
TIMES_MS = np.arange(1, 41) * 250.0


def noisy(rate_hz=60):
    """Noisy enough that the threshold is above its floor."""
    return simulated(participants=1, rate_hz=rate_hz, tracker_noise_deg=0.3).recordings[0]


def with_other_futures(recording):
    later = recording.time_ms > TIMES_MS[-1]
    shaking_deg = np.random.default_rng(0).normal(0, 3, len(later))
    return [
        recording.until(TIMES_MS[-1]),
        replace(recording, yaw_deg=recording.yaw_deg + np.where(later, shaking_deg, 0)),
        replace(recording, yaw_deg=np.where(later, recording.yaw_deg * 0, recording.yaw_deg)),
    ]


def assert_same_windows(encode, recording):
    expected = encode(recording).known_at(TIMES_MS, 16, -1, "recording")
    assert len(np.unique(expected, axis=0)) > 1
    for other in with_other_futures(recording):
        np.testing.assert_array_equal(encode(other).known_at(TIMES_MS, 16, -1, "recording"), expected)


@pytest.mark.parametrize("rate_hz", [60, 250])
@pytest.mark.parametrize("name", TOKENIZERS)
def test_later_gaze_changes_no_window(name, rate_hz):
    tokenizer = make_tokenizer(name).fit(simulated().recordings)
    assert_same_windows(tokenizer.encode, noisy(rate_hz))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_nor_does_it_for_a_tokenizer_of_format_1(path):
    assert_same_windows(load_tokenizer(path).encode, noisy())


def test_nor_for_events_that_were_found_first():
    assert_same_windows(lambda recording: make_tokenizer().encode(detect_events(recording)), noisy())


def test_encode_keeps_the_papers_threshold_and_says_that_it_is_known_only_at_the_end():
    recording, tokenizer = noisy(), make_tokenizer()
    tokens = tokenizer.encode(recording)
    fixed = make_tokenizer(event_interface=IVT(threshold_deg_s=tokens.events.threshold_deg_s))
    assert tokens.ids.tolist() == fixed.encode(recording).ids.tolist() != tokens.causal().ids.tolist()
    assert tokens.known_at_ms.min() > recording.time_ms[recording.valid][-1]
    for source in (recording, tokens.events):
        assert tokenizer.causal().encode(source).ids.tolist() == tokens.causal().ids.tolist()
    assert pickle.loads(pickle.dumps(tokens)).causal().ids.tolist() == tokens.causal().ids.tolist()


def test_what_does_not_look_ahead_is_its_own_causal_form():
    tokenizer = make_tokenizer("recommended")
    tokens = tokenizer.encode(noisy())
    assert tokenizer.causal() is tokenizer
    assert tokens.causal() is tokens


def test_a_live_system_cannot_drop_a_sequence_for_being_short():
    tokens = make_tokenizer(event_interface="frame_span").encode(noisy())
    long = tokens.long_sequences(100)
    assert len(long) < len(long.causal()) == len(tokens)


def test_the_running_threshold_comes_to_the_papers_however_speeds_are_pushed():
    speeds = np.random.default_rng(0).rayleigh(30, 3000)
    speeds[::50] = np.nan
    at_once, running = RunningThreshold(3, 20).push(speeds), RunningThreshold(3, 20)
    in_parts = np.concatenate([running.push(part) for part in np.array_split(speeds, 700)])
    measured = ~np.isnan(speeds)
    np.testing.assert_array_equal(in_parts[measured], at_once[measured])
    assert at_once[measured][0] == 20
    assert at_once[300:][measured[300:]] == approx(whole_threshold(speeds, 3, 20), rel=0.1)


@pytest.mark.parametrize(
    ("times_ms", "clock"),
    [
        ([0, 40, 80], "device"),  # times since the first sample
        ([1e6, 1e6 + 40], "recording"),  # the device's
        (np.arange(0, 60_000, 40), "recording"),  # a video far longer than the gaze
        ([13_000, 13_040], "recording"),  # near the gaze, but none of it in
        ([np.inf], "recording"),
    ],
)
def test_times_that_miss_the_recording_are_refused(times_ms, clock):
    step = np.arange(301)
    tokens = make_tokenizer().encode(make_recording(1e6 + step * 100 / 3, step // 9 % 4 * 5, step * 0))
    with pytest.raises(DataError, match="times_ms"):
        tokens.known_at(times_ms, 4, -1, clock)
    counts = tokens.count_known(1e6 + np.arange(-3000, 13_000, 40), "device")
    assert (counts[0], counts[-1]) == (0, len(tokens.causal()))


@pytest.mark.parametrize("interface", [Moved(), Tick(period_ms=500), IVT()], ids=repr)
def test_a_tokenizer_that_brings_its_events_refuses_others(interface, tmp_path):
    recording, made = noisy(), make_tokenizer("recommended")
    made.save(tmp_path / "saved.json")
    stored = REPOSITORY / "tests/stored/v1/tokenizers/recommended.json"
    for tokenizer in (made, load_tokenizer(tmp_path / "saved.json"), load_tokenizer(stored)):
        with pytest.raises(ConfigError, match="recommended needs tick events"):
            tokenizer.encode(interface.detect(recording))
        with pytest.raises(ConfigError, match="recommended needs tick events"):
            tokenizer.with_interface(interface)
        assert len(tokenizer.encode(detect_events(recording, "tick")))
    assert len(make_tokenizer("recommended", event_interface=interface).encode(interface.detect(recording)))
    assert make_tokenizer().with_interface(interface).interface == interface
