"""Live tokens are the offline causal ones, each out as soon as it is known."""

import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from gazebench import check_tokenizer, make_tokenizer
from gazebench.data.recording import make_recording
from gazebench.errors import ConfigError, DataError
from gazebench.events import IVT, FrameSpan, Moved, Native, Tick
from gazebench.tokenizers import Channel, Measured, Tokenizer
from gazebench.tokenizers.contract import ContractError
from gazebench.tokenizers.features import FromMean, PreviousEvent
from gazebench.tokenizers.live_ticks import LiveTicks
from gazebench.tokenizers.quantizers import Grid
from tests.events.helpers import recordings
from tests.helpers import TOKENIZERS, simulated

CHUNK_SIZES = st.sampled_from([(1,), (1, 1, 2, 7, 0), (40, 3), (10_000,)])


@cache
def fitted(name):
    return make_tokenizer(name).fit(simulated().recordings)


def samples_of(recording):
    return np.stack([recording.time_ms, recording.yaw_deg, recording.pitch_deg])


def assert_live_is_offline(tokenizer, recording, sizes=(1,)):
    expected, live = tokenizer.causal().encode(recording), tokenizer.live(recording.interval_ms)
    ends = np.cumsum(np.resize(sizes, 2 * len(recording.time_ms)))
    found, count = [], 0
    for chunk in np.split(samples_of(recording), ends[ends < len(recording.time_ms)], axis=1):
        count += len(live.push(*chunk))
        found.append(live.latest)
        assert count == np.sum(expected.known_at_ms <= live.samples.now_ms)
    live.finish()
    for name, parts in zip(live.latest._fields, zip(*found, live.latest, strict=True), strict=True):
        assert_allclose(np.concatenate(parts), getattr(expected, name), rtol=0, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("name", TOKENIZERS)
@settings(max_examples=6)
@given(recordings(), CHUNK_SIZES)
def test_every_tokenizer_gives_its_offline_tokens(name, recording, sizes):
    assert_live_is_offline(fitted(name), recording, sizes)


@pytest.mark.parametrize(
    "interface",
    [
        IVT(),
        IVT(threshold_deg_s=5),
        IVT(threshold_deg_s=30, smoothing_ms=60, min_saccade_ms=0, min_fixation_ms=4),
        IVT(smoothing_ms=0, min_fixation_ms=200),
        IVT(min_fixation_ms=0, high_rate_below_ms=50),
        FrameSpan(),
        Tick(period_ms=200),
        Moved(move_deg=1),
    ],
    ids=repr,
)
@settings(max_examples=8)
@given(
    recordings(),
    CHUNK_SIZES,
    st.sampled_from(
        [
            {"interpolate": "samples", "zero_token": False},
            {"delta_stride_ms": 300, "stride_tolerance_ms": 100},
            {"feature": "from_mean", "mean_window_ms": 150, "every_ms": 70},
            {"feature": "next_event"},
        ]
    ),
)
def test_so_does_every_interface_with_other_settings(interface, recording, sizes, options):
    fine = make_tokenizer(event_interface=interface, grid=(150, 150), range_deg=(10, 10), **options)
    assert_live_is_offline(fine, recording, sizes)


@pytest.mark.parametrize("interface", [Tick(period_ms=7), Moved(move_deg=1)], ids=repr)
@pytest.mark.parametrize(
    "options",
    [
        {"name": "log_polar", "zero_token": False, "every_ms": 50, "out_of_range": "token", "radius_deg": 2},
        {"name": "continuous", "feature": "from_mean", "mean_window_ms": 60, "zero_token": False},
    ],
)
@settings(max_examples=6)
@given(recordings(), CHUNK_SIZES)
def test_so_does_the_quick_way_for_ticks(interface, options, recording, sizes):
    tokenizer = make_tokenizer(event_interface=interface, **options).fit(simulated().recordings[0])
    assert isinstance(tokenizer.live(20), LiveTicks)
    assert_live_is_offline(tokenizer, recording, sizes)


@pytest.mark.parametrize("name", ["ang_delta", "recommended", "recommended_compact"])
def test_a_long_recording_behind_the_head_on_the_devices_clock(name):
    recording = simulated(participants=1, tracker_noise_deg=0.2).recordings[0]
    time_ms, yaw_deg = recording.time_ms + 1.7e12, (recording.yaw_deg + 360) % 360 - 180
    live = fitted(name).live(recording.interval_ms)
    chunks = np.array_split(np.stack([time_ms, yaw_deg, recording.pitch_deg]), 100, axis=1)
    ids = np.concatenate([*(live.push(*chunk) for chunk in chunks), live.finish()])
    expected = fitted(name).encode(make_recording(time_ms, yaw_deg, recording.pitch_deg)).causal()
    assert ids.tolist() == expected.ids.tolist()


@pytest.mark.parametrize("noise_deg", [0, 0.3])
@pytest.mark.parametrize("rate_hz", [30, 500])
@pytest.mark.parametrize("name", ["ang_delta", "recommended", "recommended_compact"])
def test_memory_stays_constant_in_an_endless_fixation(name, rate_hz, noise_deg):
    live, rng, sizes = fitted(name).live(1000 / rate_hz), np.random.default_rng(0), []
    for time_ms in np.split(np.arange(60 * rate_hz) * 1000 / rate_hz, 60):
        live.push(time_ms, *rng.normal(3, noise_deg, (2, rate_hz)))
        sizes.append(len(pickle.dumps(live)))
    assert np.median(sizes[-15:]) < 1.05 * np.median(sizes[15:30])


def test_a_steady_eye_has_the_same_tokens_live():
    step = np.arange(400)
    recording = make_recording(step * 1000 / 60, np.full(400, 3.3), 0.7 + 6.1 * (step > 200))
    for name in ("ang_delta", "recommended", "recommended_compact"):
        assert_live_is_offline(fitted(name), recording, (5,))


def test_late_samples_are_dropped_and_lost_ones_reveal_a_gap():
    tokenizer = make_tokenizer("event_only")
    live = tokenizer.live(interval_ms=20)
    pushes = [(0, np.nan, np.nan), (20, 1, 1), (40, 1, 1), (30, 50, 50), (40, 9, 9), (100, None, None)]
    assert [live.push(*sample).tolist() for sample in pushes] == [[]] * 6
    assert live.push(120, np.nan, np.nan).tolist() == [0]
    assert (live.latest.time_ms, live.latest.known_at_ms) == (30, 115)
    assert live.finish().tolist() == []
    with pytest.raises(DataError, match="finished"):
        live.push(140, 0, 0)


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ((np.nan, 0, 0), "no time"),
        (([20, 40], [0], [0]), "equally long"),
        (([20, 40], [0, 640], [0, 360]), "past straight up"),
        ((-60_000, 0, 0), "clock has jumped"),
        ((np.arange(1, 21) * 0.02, np.zeros(20), np.zeros(20)), "another unit"),
    ],
)
def test_a_bad_push_is_refused_and_changes_nothing(sample, message):
    live = make_tokenizer("recommended").live(interval_ms=20)
    live.push(0, 0, 0)
    before = pickle.dumps(live)
    with pytest.raises(DataError, match=message):
        live.push(*sample)
    assert pickle.dumps(live) == before


class Backwards(PreviousEvent):
    def measure(self, events):
        return Measured(-super().measure(events).values_deg, events.known_at_ms)


class Declared(Backwards):
    @property
    def memory_ms(self):
        return 0


class Forgetful(FromMean):
    @property
    def memory_ms(self):
        return 0


class OwnTick(Tick):
    pass


def test_a_plug_in_runs_live_or_is_refused():
    def with_parts(feature, interface):
        return Tokenizer("own", (Channel(feature=feature, quantizer=Grid()),), interface)

    assert_live_is_offline(with_parts(Declared(), IVT()), simulated().recordings[0], (50,))
    with pytest.raises(ConfigError, match=r"Backwards cannot run live.*memory_ms"):
        with_parts(Backwards(), IVT()).live(20)
    for interface in (Native(), OwnTick()):
        with pytest.raises(ConfigError, match="events cannot be found live"):
            with_parts(Declared(), interface).live(20)
    with pytest.raises(ContractError, match="memory_ms"):
        check_tokenizer(with_parts(Forgetful(), Tick()))
    with pytest.raises(ConfigError, match="pass 1000 / 60"):
        make_tokenizer().live(1 / 60)
