import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation as ScipyRotation

from gazebench import make_tokenizer
from gazebench.data.geometry import angles_to_ray
from gazebench.errors import ConfigError, DataError
from gazebench.tokenizers import Status
from gazebench.tokenizers.features import FromMean, Rotation, Stride, log_map
from gazebench.tokenizers.fitted import KMeans, Quantile
from gazebench.tokenizers.quantizers import Grid, LogPolar, MuLaw, Polar
from tests.helpers import events_at

NAN = np.nan
# Gaps are steps over 125 ms here, so the last two samples are a second segment.
EVENTS = events_at([0, 50, 100, 150, 200, 1000, 1050], [0, 5, 10, 10, 10, 30, 31], [0, 0, -5, -5, -5, 0, 0])


def test_stride_interpolates_between_events_and_waits_for_the_later_one():
    values, known_at = Stride().measure(EVENTS)
    assert_allclose(values[:3], [[8, -3], [5, -5], [0, 0]])
    assert np.isnan(values[3:]).all()
    assert known_at.tolist() == [100, 150, 200, 325, 325, 1175, 1175]


@pytest.mark.parametrize(("tolerance_ms", "targets"), [(29, 0), (30, 3)])
def test_both_events_around_the_target_must_be_within_tolerance(tolerance_ms, targets):
    values = Stride(stride_tolerance_ms=tolerance_ms).measure(EVENTS).values_deg
    assert np.isfinite(values[:, 0]).sum() == targets


def test_ang_delta_ids_join_the_cell_and_the_event_type():
    tokenizer = make_tokenizer()
    tokens = tokenizer.encode(replace(EVENTS, kind=np.array([0, 1, 0, 1, 0, 0, 0])))
    zero = 24 * 18
    assert (tokenizer.vocab_size, tokenizer.pad_id) == (866, 866)
    assert tokens.ids[:4].tolist() == [8 * 24 + 13, 433 + 8 * 24 + 13, zero, 433 + zero]
    assert tokens.status[:4].tolist() == [
        Status.IN_RANGE,
        Status.IN_RANGE,
        Status.NO_MOTION,
        Status.NO_TARGET,
    ]
    assert_allclose(tokenizer.decode([*tokens.ids[:3], 866]), [[7.5, -2.5], [7.5, -2.5], [0, 0], [NAN, NAN]])


def test_without_the_zero_token_stillness_is_a_cell_and_no_target_is_no_token():
    tokens = make_tokenizer(zero_token=False).encode(EVENTS)
    assert tokens.event_index.tolist() == [0, 1, 2]
    assert tokens.ids[2] == 9 * 24 + 12


def test_out_of_range_motion_is_clipped_or_gets_its_own_token():
    clipped = make_tokenizer(range_deg=(6, 6), grid=(2, 2)).encode(EVENTS)
    outside = make_tokenizer(range_deg=(6, 6), grid=(2, 2), out_of_range="token").encode(EVENTS)
    assert (clipped.ids[0], outside.ids[0], clipped.status[0]) == (1, 5, Status.OUT_OF_RANGE)


def test_state_and_motion_interleaves_anchor_and_delta_in_separate_ranges():
    both = make_tokenizer("ang_state_and_motion").encode(EVENTS).ids
    assert both[0::2].tolist() == make_tokenizer("anchor_ang").encode(EVENTS).ids.tolist()
    assert (both[1::2] - 432).tolist() == make_tokenizer("ang_delta").encode(EVENTS).ids.tolist()


@pytest.mark.parametrize(
    ("name", "settings", "size"),
    [
        ("anchor_ang", {}, 432),
        ("spatial_grid_event", {}, 216),
        ("so3_delta", {}, 2 * (12 * 24 + 2)),
        ("so3_delta", {"angle_only": True, "out_of_range": "clip"}, 2 * 13),
        ("event_only", {}, 2),
        ("vq_delta", {"k": 256}, 256),
    ],
)
def test_vocabulary_sizes(name, settings, size):
    assert make_tokenizer(name, **settings).vocab_size == size


def test_log_map_agrees_with_scipy():
    start, end = (angles_to_ray(*np.random.default_rng(seed).uniform(-70, 70, (2, 50))) for seed in (0, 1))
    expected = [ScipyRotation.align_vectors([b], [a])[0].as_rotvec() for a, b in zip(start, end, strict=True)]
    assert_allclose(log_map(start, end), expected, atol=1e-9)
    assert_allclose(log_map(start, start), 0)


def test_rotation_is_in_degrees_right_and_up():
    values = Rotation().measure(events_at([0, 50, 100, 150], [-10, 0, 0, 0], [0, 0, 7, 7])).values_deg
    assert_allclose(values, [[10, 0], [0, 7], [0, 0], [NAN, NAN]], atol=1e-9)


def test_from_mean_looks_back_over_its_window_within_the_segment():
    values = FromMean(mean_window_ms=100).measure(EVENTS).values_deg
    assert_allclose(values[:, 0], [NAN, 5, 7.5, 2.5, 0, NAN, 1])


@pytest.mark.parametrize(
    "quantizer", [Grid(), MuLaw(grid=(17, 13)), Polar(), LogPolar(), KMeans(k=20), Quantile()]
)
def test_each_bin_holds_its_own_centre(quantizer):
    if hasattr(quantizer, "fit"):
        quantizer = quantizer.fit(np.random.default_rng(0).normal(1, (5, 2), (2000, 2)), seed=0)
    assert quantizer.encode(quantizer.centres_deg()).tolist() == list(range(quantizer.size))


def test_quantile_columns_hold_equal_shares():
    values = np.random.default_rng(0).exponential(3, (1000, 2))
    assert np.bincount(Quantile(grid=(4, 1)).fit(values, 0).encode(values)).tolist() == [250] * 4


def test_the_seed_seeds_the_codebook():
    values = np.random.default_rng(0).normal(size=(500, 2))
    assert KMeans(k=9).fit(values, 0) == KMeans(k=9).fit(values, 0) != KMeans(k=9).fit(values, 1)


def test_too_many_centres_and_a_missing_fit_are_explained():
    with pytest.raises(DataError, match=r"Lower tokenizer\.k"):
        make_tokenizer("vq_delta").fit([EVENTS])
    with pytest.raises(ConfigError, match="fit"):
        make_tokenizer("vq_delta").encode(EVENTS)


def test_tokens_known_at_frame_times_are_left_padded():
    tokenizer = make_tokenizer()
    tokens = tokenizer.encode(EVENTS)
    pad, (first, second, third) = tokenizer.pad_id, tokens.ids[:3]
    assert tokens.known_at([99, 100, 210], 2, pad).tolist() == [[pad, pad], [pad, first], [second, third]]
    assert tokens.known_at([149, 150], 2, pad)[:, -1].tolist() == [first, second]


@pytest.mark.parametrize(
    ("name", "parts", "extent"),
    [
        ("ang_delta", {}, {"range_deg": (60, 45), "grid": (24, 18)}),
        ("ang_state_and_motion", {}, {"range_deg": (60, 45), "grid": (24, 18)}),
        ("ang_delta", {"feature": "previous_event"}, {"range_deg": (60, 45)}),
        ("ang_delta", {"feature": "position"}, {"range_deg": (48, 36)}),
        ("ang_delta", {"quantizer": "mu_law"}, {"range_deg": (24, 18)}),
        ("mu_law", {}, {"range_deg": (24, 18)}),
        ("log_polar", {}, {"radius_deg": 24}),
        ("so3_delta", {}, {"radius_deg": 24}),
    ],
)
def test_only_equal_cells_of_motion_have_the_papers_range(name, parts, extent):
    assert make_tokenizer(name, **parts).channels[-1].quantizer.model_dump(include=set(extent)) == extent


@pytest.mark.parametrize(
    "form", [lambda events: events, lambda events: events.recording, lambda events: iter([events])]
)
def test_fit_takes_one_recording_as_it_takes_a_list(form):
    tokenizer = make_tokenizer("vq_delta", event_interface=EVENTS.interface, k=3)
    assert tokenizer.fit(form(EVENTS)) == tokenizer.fit([EVENTS])


def test_the_first_codebook_of_a_process_does_not_depend_on_its_threads():
    """A limit on threads holds only for the libraries that are loaded by then."""
    program = (
        "import numpy as np; from gazebench.tokenizers.fitted import KMeans;"
        "print(KMeans(k=16).fit(np.random.default_rng(0).normal(size=(5000, 2)), 0).centres)"
    )
    alone, together = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"OMP_NUM_THREADS": count})
        for count in "12"
    )
    assert alone == together
