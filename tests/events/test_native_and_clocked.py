import numpy as np
import pytest
from pytest import approx

from gazebench.data.recording import FIXATION as F
from gazebench.data.recording import SACCADE as S
from gazebench.data.recording import UNLABELLED as U
from gazebench.errors import ConfigError, DataError
from gazebench.events import IVT, FrameSpan, Native, Tick, interface_from_config
from gazebench.settings import preset
from tests.events.helpers import along_horizon, spans

NAN = np.nan


def test_native_follows_the_labels_and_leaves_out_unlabelled_samples():
    events = Native().detect(along_horizon([0, 2, 9, 50, 4, 6, 7], label=[F, F, S, U, F, F, U]))
    assert spans(events) == [[F, 0, 20, 40], [S, 40, 40, 60], [F, 80, 100, 120]]
    assert events.yaw_deg == approx([1, 9, 5])


def test_a_native_run_ends_at_a_gap_but_not_at_one_lost_sample():
    events = Native().detect(along_horizon([1, NAN, 3, NAN, NAN, NAN, 8], label=[F, S, F, F, F, F, F]))
    assert spans(events) == [[F, 0, 40, 115], [F, 120, 120, 195]]
    assert events.sequence.tolist() == [0, 0]


def test_native_without_labels_names_the_recording_and_the_way_out():
    with pytest.raises(DataError, match=r"has no vendor .*event_interface=ivt"):
        Native().detect(along_horizon([0, 0], id="walk"))


def test_frame_span_averages_each_frame_and_starts_a_sequence_after_a_gap():
    events = FrameSpan().detect(
        along_horizon([0, 2, 5, NAN, NAN, NAN, 7, 9], frame=[7, 7, 8, 9, 9, 10, 11, 11])
    )
    assert spans(events) == [[F, 0, 20, 40], [F, 40, 40, 115], [F, 120, 140, 215]]
    assert events.yaw_deg == approx([1, 5, 8])
    assert events.sequence.tolist() == [0, 0, 1]


def test_frame_span_without_frame_numbers_follows_a_24_fps_clock():
    # At 30 Hz every fifth sample falls on a frame's first instant, and shares the frame with the next.
    events = FrameSpan().detect(along_horizon(np.arange(60.0), interval_ms=1000 / 30))
    assert events.yaw_deg == approx((np.arange(0, 60, 5)[:, None] + [0.5, 2, 3, 4]).ravel())


def test_tick_takes_the_first_valid_sample_of_each_period_without_delay():
    events = Tick(period_ms=50).detect(along_horizon([0, 1, 2, 3, 4, NAN, 6, 7, 8]))
    assert spans(events) == [[F, time, time, time] for time in (0, 60, 120, 160)]
    assert events.yaw_deg == approx([0, 3, 6, 8])


@pytest.mark.parametrize(
    ("name", "cls"), [("ivt", IVT), ("native", Native), ("frame_span", FrameSpan), ("tick", Tick)]
)
def test_each_config_lists_every_setting_at_its_default(name, cls):
    config = preset("event_interface", name)
    assert interface_from_config(config) == cls()
    assert set(config) == {"name", "detector", *cls.model_fields}


def test_a_mistyped_setting_is_refused():
    with pytest.raises(ConfigError, match="Did you mean smoothing_ms"):
        interface_from_config(preset("event_interface", "ivt") | {"smothing_ms": 5})
