"""What holds for every interface at every rate."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazebench.data.recording import FIXATION, make_recording
from gazebench.events import IVT, FrameSpan, Native, Tick
from tests.events.helpers import COLUMNS, along_horizon, recordings, table

KNOWN_AT, YAW = COLUMNS.index("known_at_ms"), COLUMNS.index("yaw_deg")
INTERFACES = {
    "ivt": IVT(threshold_deg_s=30),
    "ivt_long_smoothing": IVT(threshold_deg_s=30, smoothing_ms=60, min_saccade_ms=0, min_fixation_ms=4),
    "ivt_fixations_longer_than_gaps": IVT(threshold_deg_s=30, min_fixation_ms=200),
    "native": Native(),
    "frame_span": FrameSpan(),
    "tick": Tick(),
}
every_interface = pytest.mark.parametrize("interface", INTERFACES.values(), ids=INTERFACES)


def known_by(events, time_ms):
    return table(events)[events.known_at_ms <= time_ms]


@pytest.mark.parametrize("interface", [*INTERFACES.values(), IVT().causal()], ids=[*INTERFACES, "ivt_past"])
@given(recordings(), st.randoms(use_true_random=True))
def test_a_cut_recording_has_exactly_the_events_known_by_then(interface, recording, random):
    whole = interface.detect(recording)
    assert (np.diff(whole.known_at_ms) >= 0).all()
    assert (whole.known_at_ms >= whole.end_ms).all()
    known_at_ms = random.sample(list(whole.known_at_ms), min(len(whole), 10))
    for time_ms in [*known_at_ms, *random.choices(recording.time_ms, k=15)]:
        cut = interface.detect(recording.until(time_ms))
        np.testing.assert_array_equal(known_by(cut, time_ms), known_by(whole, time_ms))


@every_interface
@given(recordings())
def test_events_are_ordered_and_lie_within_one_segment(interface, recording):
    events, trace = interface.detect(recording), recording.trace()
    assert (events.start_ms[1:] > events.end_ms[:-1]).all()
    for edge_ms in (events.start_ms, events.end_ms):
        np.testing.assert_array_equal(trace.segment[np.searchsorted(trace.time_ms, edge_ms)], events.segment)


@every_interface
@given(recordings())
def test_a_segment_has_the_same_events_without_the_others(interface, recording):
    trace, whole = recording.trace(), interface.detect(recording)
    for segment in np.unique(trace.segment)[:4]:
        alone = np.isin(np.arange(len(recording.valid)), trace.row[trace.segment == segment])
        events = table(interface.detect(replace(recording, valid=alone)))
        np.testing.assert_array_equal(events[:, :-2], table(whole)[whole.segment == segment, :-2])


@every_interface
@given(recordings())
def test_invalid_samples_count_as_absent(interface, recording):
    names = ("time_ms", "yaw_deg", "pitch_deg", "valid", "label")
    absent = replace(recording, **{name: getattr(recording, name)[recording.valid] for name in names})
    np.testing.assert_array_equal(table(interface.detect(absent)), table(interface.detect(recording)))


@every_interface
@given(recordings())
def test_yaw_that_wraps_at_180_only_shifts_the_events(interface, recording):
    offset_deg = 180 - np.nanmedian(recording.yaw_deg)
    wrapped_deg = (recording.yaw_deg + offset_deg + 180) % 360 - 180
    wrapped = make_recording(recording.time_ms, wrapped_deg, recording.pitch_deg, label=recording.label)
    difference = table(interface.detect(wrapped)) - table(interface.detect(recording))
    difference[:, YAW] = (difference[:, YAW] - offset_deg + 180) % 360 - 180
    np.testing.assert_allclose(difference, 0, atol=1e-8)


@pytest.mark.parametrize("interface", [IVT(), Native(), FrameSpan(), Tick()], ids=lambda i: type(i).__name__)
@pytest.mark.parametrize("interval_ms", [1, 100])
@pytest.mark.parametrize(
    ("yaw_deg", "count"), [([], 0), ([np.nan] * 5, 0), ([3], 1), ([np.nan, 3, np.nan], 1)]
)
def test_recordings_with_at_most_one_valid_sample(interface, interval_ms, yaw_deg, count):
    events = interface.detect(along_horizon(yaw_deg, interval_ms, label=FIXATION))
    assert events.position_deg.tolist() == [[3, 0]] * count
    assert events.step_deg().shape == (count, 2)
