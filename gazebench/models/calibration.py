"""Regions that hold their probability on any tracker and task, by conformal prediction.

A head is too sure on some gaze and too timid on other. So forecasts are checked against the gaze that then
came, and the latest checks say how much to stretch the next forecast.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazebench.data.recording import Trace
from gazebench.events.live import Samples
from gazebench.models.forecast import COARSE_LATTICE, MAX_HORIZON_MS, ROWS_AT_ONCE, Forecast

EVERY_MS, CHECKS = 200.0, 100  # check number n is of a forecast made at n * EVERY_MS
# A forecast goes by the checks at the nearest of these, so that a live model has few to keep up.
HORIZONS_MS = np.array([50, 100, 200, 450, 1000.0])
PROBABILITY = 0.9
TRUST_CHECKS = 15  # so many checks are half believed
RECALL_MS = (CHECKS + 1) * EVERY_MS + MAX_HORIZON_MS  # how long ago the oldest of them was made

Predict = Callable[[np.ndarray, np.ndarray], Forecast]  # from times, and a horizon for each


def stretches(
    samples: Trace | Samples, predict: Predict, times_ms: np.ndarray, horizon_ms: float
) -> np.ndarray:
    """The factor for a forecast at each time, from the gaze up to then."""
    horizon_ms = _checked_horizon(horizon_ms)
    return _stretches(_latest_check(times_ms, horizon_ms), partial(_misses, samples, predict, horizon_ms))


class LiveStretch:
    """The same for one time after another. Each check is made once."""

    def __init__(self) -> None:
        self._misses: dict[float, dict[int, float]] = {}  # by horizon and check
        self._latest: dict[float, tuple[int, np.ndarray]] = {}

    def at(self, samples: Samples, predict: Predict, now_ms: np.ndarray, horizon_ms: float) -> np.ndarray:
        horizon_ms = _checked_horizon(horizon_ms)

        def misses(checks: np.ndarray) -> np.ndarray:
            known = self._misses.get(horizon_ms, {})
            new = checks[[check not in known for check in checks.tolist()]]
            known |= zip(new.tolist(), _misses(samples, predict, horizon_ms, new).tolist(), strict=True)
            self._misses[horizon_ms] = {check: known[check] for check in checks.tolist()}
            return np.array(list(self._misses[horizon_ms].values()))

        check = _latest_check(now_ms, horizon_ms)
        if horizon_ms not in self._latest or self._latest[horizon_ms][0] != check[0]:
            self._latest[horizon_ms] = check[0], _stretches(check, misses)
        return self._latest[horizon_ms][1].copy()


def _checked_horizon(horizon_ms: float) -> float:
    return float(HORIZONS_MS[np.abs(np.log(HORIZONS_MS / horizon_ms)).argmin()])


def _latest_check(times_ms: np.ndarray, horizon_ms: float) -> np.ndarray:
    """The last whose outcome is known at each time."""
    return ((np.maximum(times_ms, 0) - horizon_ms) // EVERY_MS).astype(np.int64)


def _stretches(latest: np.ndarray, misses_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    if not len(latest):
        return np.empty(0)
    distinct, row = np.unique(latest, return_inverse=True)
    added = np.diff(distinct, prepend=distinct[0] - CHECKS).clip(max=CHECKS)  # the checks that each adds
    ends = added.cumsum()
    checks = np.repeat(distinct + 1 - ends, added) + np.arange(ends[-1])
    windows, factors = sliding_window_view(misses_of(checks), CHECKS), []
    for first in range(0, len(ends), ROWS_AT_ONCE):
        misses = np.sort(windows[ends[first : first + ROWS_AT_ONCE] - CHECKS])  # NaN goes last
        count = np.isfinite(misses).sum(axis=1)
        rank = np.rint(PROBABILITY * count).astype(int) - 1
        # A replayed or frozen signal is never missed, but the next saccade will come.
        quantile = np.fmax(misses[np.arange(len(rank)), rank], 0.25)
        factors.append(quantile ** (count / (count + TRUST_CHECKS)))
    return np.concatenate(factors)[row]


def _misses(samples: Trace | Samples, predict: Predict, horizon_ms: float, checks: np.ndarray) -> np.ndarray:
    """Each check's error, in radii of its region. It is NaN if the tracker had lost the eye."""
    made_ms, misses = EVERY_MS * checks, np.full(len(checks), np.nan)
    outcome = samples.time_ms.searchsorted(made_ms + horizon_ms, side="right") - 1
    waited_ms = np.append(samples.time_ms, -np.inf)[outcome] - made_ms
    if len(kept := np.flatnonzero(waited_ms >= horizon_ms / 2)):
        forecast, outcome = predict(made_ms[kept], waited_ms[kept]), outcome[kept]
        yaw_deg, pitch_deg = forecast.position_deg.T
        error_deg = np.hypot(samples.yaw_deg[outcome] - yaw_deg, samples.pitch_deg[outcome] - pitch_deg)
        misses[kept] = error_deg / forecast.radius_deg(PROBABILITY, COARSE_LATTICE)
    return misses
