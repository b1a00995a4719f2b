"""Gaze paths from tokens."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gazebench import make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.errors import ConfigError
from tests.helpers import TOKENIZERS, simulated

RECORDING = simulated("sim_everyday", participants=1, rate_hz=30, blinks_per_min=0).recordings[0]
FINE = {"grid": (180, 180), "range_deg": (45, 45), "event_type": False}


def positions(recording):
    return np.stack([recording.yaw_deg, recording.pitch_deg], axis=1)


def error_deg(path_deg, tokens):
    """The mean error, less any constant offset."""
    error = path_deg - tokens.events.position_deg
    return np.hypot(*(error - error.mean(axis=0)).T).mean()


def test_exact_steps_give_the_exact_path_on_the_devices_clock():
    recording = make_recording(RECORDING.time_ms + 5000, RECORDING.yaw_deg, RECORDING.pitch_deg)
    tokenizer = make_tokenizer("continuous").fit(recording)
    tokens = tokenizer.encode(recording)
    path = tokenizer.rebuild(tokens, start_deg=tokens.events.position_deg[0])
    assert_allclose(positions(path), tokens.events.position_deg, atol=1e-3)
    assert_allclose(path.time_ms + path.start_ns / 1e6, tokens.events.time_ms + 5000)


@pytest.mark.parametrize("feature", ["position", "previous_event", "next_event", "stride", "from_mean"])
def test_each_feature_on_a_fine_grid_gives_nearly_the_path(feature):
    tokenizer = make_tokenizer(feature=feature, **FINE)
    tokens = tokenizer.encode(RECORDING)
    assert error_deg(positions(tokenizer.rebuild(tokens)), tokens) < error_deg(0, tokens) / 3


def test_the_position_channel_of_recommended_stops_the_drift():
    tokenizer = make_tokenizer("recommended")
    tokens = tokenizer.encode(RECORDING)
    steps = tokens.ids[tokens.channel == 1]
    fitted, summed = positions(tokenizer.rebuild(tokens)), tokenizer.decode(steps).cumsum(axis=0)
    assert error_deg(fitted, tokens) < 0.5 * error_deg(positions(tokenizer.rebuild(steps)), tokens)
    assert error_deg(fitted, tokens) < 0.25 * error_deg(summed, tokens)


def test_ids_alone_give_the_same_path_and_padding_is_skipped():
    tokenizer = make_tokenizer("recommended")
    tokens = tokenizer.encode(RECORDING)
    ids = [tokenizer.pad_id, *tokens.ids, tokens.ids[0]]  # the last begins an event that never ends
    assert tokenizer.ends_event(tokens.ids).tolist() == (tokens.channel == 1).tolist()
    assert_allclose(np.diff(tokenizer.rebuild(ids).time_ms), 30)
    event_ms = np.diff(tokens.events.time_ms, append=1e6)[tokens.event_index]
    found, expected = tokenizer.rebuild(ids, [0, *event_ms, 0]), tokenizer.rebuild(tokens)
    assert_allclose(found.time_ms, expected.time_ms)
    assert_allclose(positions(found), positions(expected), atol=1e-4)


@pytest.mark.parametrize("name", [name for name in TOKENIZERS if name != "event_only"])
def test_any_tokens_give_a_finite_path(name):
    tokenizer = make_tokenizer(name).fit(simulated().recordings)
    tokens = tokenizer.encode(simulated().recordings[0])
    assert tokenizer.rebuild(tokens).valid.tolist() == [True] * len(tokens.events)
    for count in (0, 1, 200):
        values = np.random.default_rng(0).permutation(tokens.values)[:count]
        assert tokenizer.rebuild(values, 100).valid.tolist() == [True] * tokenizer.ends_event(values).sum()


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("event_only", ([0, 1], 100), "No gaze path"),
        ("recommended_compact", ([20, 21],), "hold no times"),
        ("recommended", ([[40, 41]],), "one sequence"),
        ("recommended", ([40, 41], [30]), "one for each id"),
        ("recommended", ([40, 41], 0), "above 0"),
        ("recommended", ([40, 999],), "whole ids"),
    ],
)
def test_what_cannot_be_rebuilt_is_refused(name, arguments, message):
    with pytest.raises(ConfigError, match=message):
        make_tokenizer(name).rebuild(*arguments)
