"""Forecasts as distributions, and a forecaster that has learnt from simulated gaze."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from gazebench import detect_events
from gazebench.data.recording import make_recording
from gazebench.errors import ConfigError, DataError
from gazebench.evaluation.queries import make_queries
from gazebench.models.forecast import Forecast
from tests.helpers import simulated
from tests.models.shipped import MODELS, gaze, shipped


@pytest.fixture(scope="module")
def mixtures():
    rng = np.random.default_rng(0)
    scales_deg = np.logspace(-1.2, 0.9, 10)[:, None] * rng.uniform(0.5, 2, (6, 10, 2))
    return Forecast(rng.dirichlet(np.ones(10), 6), scales_deg * rng.normal(0, 2, (6, 10, 2)), scales_deg)


@pytest.mark.parametrize("probability", [0.5, 0.9, 0.99])
def test_a_region_holds_its_share_of_the_samples(mixtures, probability):
    held = mixtures.contains(mixtures.sample(20_000).swapaxes(0, 1), probability).mean(axis=0)
    assert_allclose(held, probability, atol=0.012)


def test_the_best_guess_has_the_least_expected_error(mixtures):
    for guess, draws in zip(mixtures.position_deg, mixtures.sample(20_000), strict=True):

        def error_deg(point, draws=draws):
            return np.linalg.norm(draws - point, axis=1).mean()

        assert error_deg(guess) < 1.003 * minimize(error_deg, draws.mean(axis=0)).fun


def test_what_cannot_be_forecast_is_refused():
    model = shipped("recommended")
    assert model.forecast(gaze(), []).radius_deg().shape == (0,)
    for horizon_ms in (0.2, 1001, np.nan, [100, 200]):
        with pytest.raises(ConfigError, match="horizon_ms must be one number from 50 to 1000"):
            model.forecast(gaze(), [1000], horizon_ms)
    with pytest.raises(ConfigError, match="probability"):
        model.forecast(gaze(), [1000]).radius_deg(90)
    with pytest.raises(DataError, match="at least 50 samples"):
        model.with_forecaster(gaze(), gaze().until(1600))


@pytest.fixture(scope="module")
def people():
    return simulated(rate_hz=30, duration_s=60).recordings


@pytest.fixture(scope="module")
def learnt(people):
    return MODELS["recommended"]().with_forecaster(people[:6], people[6:8], max_steps=300)


def test_on_new_people_a_forecast_beats_standing_still_and_its_regions_hold(learnt, people):
    assert learnt.trained_on == {own.origin for own in people[:8]}
    rows = []
    for own in people[8:]:
        queries, trace = make_queries([own], horizon_ms=200, every_ms=100, limit=1000), own.trace()
        now = np.c_[trace.yaw_deg, trace.pitch_deg][trace.time_ms.searchsorted(queries.time_ms)]
        truth, ahead = now + 0.1 * queries.cells, learnt.forecast(own, queries.time_ms, clock="recording")
        errors = np.linalg.norm(truth - [ahead.position_deg, now], axis=-1)
        rows.append([*errors.mean(axis=1), ahead.contains(truth).mean()])
    error_deg, still_deg, held = np.mean(rows, axis=0)
    assert error_deg < still_deg
    assert held == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("horizon_ms", [50, 1000])
def test_regions_come_to_hold_on_gaze_unlike_any_that_was_learnt(learnt, horizon_ms):
    time_ms = np.arange(0, 180_000, 50)
    gaze_deg, rows = np.random.default_rng(0).normal(0, 6, (len(time_ms), 2)), np.arange(500, 3580)
    ahead = learnt.forecast(make_recording(time_ms, *gaze_deg.T), time_ms[rows], horizon_ms)
    truth = gaze_deg[rows + horizon_ms // 50]
    assert abs(replace(ahead, stretch=1.0).contains(truth).mean() - 0.9) > 0.08
    assert ahead.contains(truth).mean() == pytest.approx(0.9, abs=0.03)
    assert ahead.contains(ahead.sample(20).swapaxes(0, 1)).mean() == pytest.approx(0.9, abs=0.01)


def test_a_frozen_signal_does_not_shrink_regions_to_nothing(learnt):
    time_ms = np.arange(0, 40_000, 50)
    ahead = learnt.forecast(make_recording(time_ms, 0 * time_ms + 3, 0 * time_ms), [0, 39_000])
    assert ahead.stretch == pytest.approx([1, 0.3], abs=0.01)


def test_generated_gaze_is_like_that_of_the_first_source(learnt, people):
    fast = simulated(rate_hz=60).recordings
    sources = [(people[:1], people[1:2]), (fast[:5], fast[5:6])]
    model = learnt.with_pooled_forecaster(sources, seed=0, max_steps=2)
    assert model.generate(seconds=1).interval_ms == pytest.approx(people[0].interval_ms)
    assert model.trained_on >= {own.origin for own in fast[:6]}


def test_generated_gaze_has_about_as_many_events_and_blinks_as_real_gaze(learnt, people):
    def per_s(recordings):
        counts = [(len(detect_events(own)), own.trace().segment[-1]) for own in recordings]
        return np.sum(counts, axis=0) / sum(own.duration_s for own in recordings)

    (events, blinks), (real_events, real_blinks) = per_s([learnt.generate(seconds=40)]), per_s(people[:6])
    assert events == pytest.approx(real_events, rel=0.3)
    assert learnt.forecaster.blinks.per_s == pytest.approx(real_blinks, rel=0.15)
    assert blinks == pytest.approx(real_blinks, rel=0.7)
    assert learnt.generate(seconds=10, blinks=False).valid.all()
