"""Regions that hold their probability on any tracker and task, by conformal prediction.

A head is too sure on some gaze and too timid on other. So forecasts are checked against the gaze that then
came, and the latest checks say how much to stretch the next forecast.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazebench.data.recording import Trace
from gazebench.events.live import Samples
from gazebench.models.forecast import COARSE_LATTICE, MAX_HORIZON_MS, ROWS_AT_ONCE, Forecast

EVERY_MS, CHECKS = 200.0, 100  # check number n is of a forecast made at n * EVERY_MS
# A forecast goes by the checks at the nearest of these, so that a live model has few to keep up.
HORIZONS_MS = (50.0, 100.0, 200.0, 450.0, 1000.0)
PROBABILITY = 0.9
TRUST_CHECKS = 15  # so many checks are half believed
RECALL_MS = (CHECKS + 1) * EVERY_MS + MAX_HORIZON_MS  # how long ago the oldest of them was made

Predict = Callable[[np.ndarray, np.ndarray | float], Forecast]  # from times, and the horizon of all or each


def calibrated(
    samples: Trace | Samples, predict: Predict, times_ms: np.ndarray, horizon_ms: float
) -> Forecast:
    """The forecast at each time, stretched as the gaze up to then says."""
    if not len(times_ms):
        return predict(times_ms, horizon_ms)
    distinct, row = np.unique(_latest_check(times_ms, horizon_ms), return_inverse=True)
    added = np.diff(distinct, prepend=distinct[0] - CHECKS).clip(max=CHECKS)  # the checks that each adds
    ends = added.cumsum()
    checks = np.repeat(distinct + 1 - ends, added) + np.arange(ends[-1])
    ahead, misses = _with_misses(samples, predict, times_ms, horizon_ms, checks)
    windows, parts = sliding_window_view(misses, CHECKS), np.array_split(ends, len(ends) // ROWS_AT_ONCE + 1)
    stretch = np.concatenate([_stretches(windows[part - CHECKS]) for part in parts])
    return ahead.rows(slice(len(times_ms)), stretch[row])


class LiveCalibration:
    """The same for one time after another. Each check is made once."""

    def __init__(self) -> None:
        # By horizon: the latest check, the misses up to it, and their stretch.
        self._made = dict.fromkeys(HORIZONS_MS, (-2 * CHECKS, np.empty(0), np.ones(1)))

    def __call__(self, samples: Samples, predict: Predict, now_ms: np.ndarray, horizon_ms: float) -> Forecast:
        latest = int(_latest_check(now_ms, horizon_ms)[0])
        last, misses, stretch = self._made[_checked_horizon(horizon_ms)]
        if latest == last:
            return replace(predict(now_ms, horizon_ms), stretch=stretch.copy())
        checks = np.arange(max(last, latest - CHECKS), latest) + 1
        ahead, new = _with_misses(samples, predict, now_ms, horizon_ms, checks)
        misses = np.concatenate([misses, new])[-CHECKS:]
        stretch = _stretches(misses[None])
        self._made[_checked_horizon(horizon_ms)] = latest, misses, stretch
        return ahead.rows(slice(1), stretch.copy())


@lru_cache
def _checked_horizon(horizon_ms: float) -> float:
    return min(HORIZONS_MS, key=lambda checked_ms: abs(math.log(checked_ms / horizon_ms)))


def _latest_check(times_ms: np.ndarray, horizon_ms: float) -> np.ndarray:
    """The last whose outcome is known at each time."""
    return ((np.maximum(times_ms, 0) - _checked_horizon(horizon_ms)) // EVERY_MS).astype(np.int64)


def _stretches(misses: np.ndarray) -> np.ndarray:
    """One for each row of `CHECKS` misses."""
    count = np.isfinite(misses).sum(axis=1)
    rank = np.rint(PROBABILITY * count).astype(int) - 1
    quantile = np.sort(misses)[np.arange(len(rank)), rank]  # NaN goes last
    # A replayed or frozen signal is never missed, but the next saccade will come.
    return np.fmax(quantile, 0.25) ** (count / (count + TRUST_CHECKS))


def _with_misses(
    samples: Trace | Samples, predict: Predict, times_ms: np.ndarray, horizon_ms: float, checks: np.ndarray
) -> tuple[Forecast, np.ndarray]:
    """The forecasts at these times, followed by the checks' own, since one call makes both nearly as fast.

    And each check's error, in radii of its region. It is NaN if the tracker had lost the eye.
    """
    made_ms, checked_ms = EVERY_MS * checks, _checked_horizon(horizon_ms)
    outcome = samples.time_ms.searchsorted(made_ms + checked_ms, side="right") - 1
    kept = outcome >= samples.time_ms.searchsorted(made_ms + checked_ms / 2)
    made_ms, outcome = made_ms[kept], outcome[kept]
    horizons_ms = np.concatenate([np.full(len(times_ms), horizon_ms), samples.time_ms[outcome] - made_ms])
    both = predict(np.concatenate([times_ms, made_ms]), horizons_ms)
    checked, misses = both.rows(slice(len(times_ms), None)), np.full(len(checks), np.nan)
    yaw_deg, pitch_deg = checked.position_deg.T
    error_deg = np.hypot(samples.yaw_deg[outcome] - yaw_deg, samples.pitch_deg[outcome] - pitch_deg)
    misses[kept] = error_deg / checked.radius_deg(PROBABILITY, COARSE_LATTICE)
    return both, misses
