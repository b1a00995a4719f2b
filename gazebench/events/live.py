"""Samples as they come from a tracker."""

from math import isfinite
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.screening import MAX_INTERVAL_MS, MIN_INTERVAL_MS
from gazebench.errors import ConfigError, DataError

MAX_LATE_MS = 10_000.0
STEPS_CHECKED = 15  # the first steps in time, whose median shows a wrong unit
MAX_RATE_ERROR = 30  # a factor


class Samples(NamedTuple):
    time_ms: np.ndarray
    yaw_deg: np.ndarray
    pitch_deg: np.ndarray


class SampleStream:
    """Holds pushed samples to a recording's rules: times rise from 0, and yaw is unwrapped.

    Given the tracker's `interval_ms`, it also refuses times in another unit.
    """

    def __init__(self, interval_ms: float | None = None) -> None:
        if interval_ms is not None and not MIN_INTERVAL_MS <= interval_ms <= MAX_INTERVAL_MS:
            raise ConfigError(
                f"interval_ms is {interval_ms:g}, but trackers sample every {MIN_INTERVAL_MS:g} to "
                f"{MAX_INTERVAL_MS:g} ms. For a 60 Hz tracker, pass 1000 / 60."
            )
        self.origin_ms: float | None = None  # the first sample's time on the tracker's clock
        self.now_ms = -np.inf  # the latest sample's time since the first, lost or not
        self.latest = Samples(*np.empty((3, 0)))
        self._interval_ms = interval_ms
        self._first_times_ms: list[float] = []
        self._yaw_deg = 0.0

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> Samples:
        """The valid ones of one sample or several. One that is no later than an earlier one is dropped.

        After an error, none of the samples has been taken.
        """
        origin_ms, now_ms, last_yaw = self.origin_ms, self.now_ms, self._yaw_deg
        first_times_ms, valid = list(self._first_times_ms), []
        # A loop, since most pushes hold one sample, and numpy is slow to start.
        for time, yaw, pitch in _rows(time_ms, yaw_deg, pitch_deg):
            if not isfinite(time):
                raise DataError("A sample has no time. For a lost sample, push its time with NaN angles.")
            origin_ms = time if origin_ms is None else origin_ms
            if time - origin_ms <= now_ms:
                _require_near(now_ms - (time - origin_ms))
                continue
            now_ms = time - origin_ms
            if len(first_times_ms) <= STEPS_CHECKED:
                first_times_ms.append(now_ms)
                self._check_unit(first_times_ms)
            if isfinite(yaw) and isfinite(pitch):
                if abs(pitch) > 90:
                    raise DataError(f"pitch_deg is {pitch:.4g}, past straight up. Check the angles' unit.")
                last_yaw = yaw + 360 * round((last_yaw - yaw) / 360)
                valid.append((now_ms, last_yaw, pitch))
        self.origin_ms, self.now_ms, self._yaw_deg = origin_ms, now_ms, last_yaw
        self._first_times_ms = first_times_ms
        columns = np.array(valid).reshape(-1, 3)
        self.latest = Samples(columns[:, 0], columns[:, 1], columns[:, 2])
        return self.latest

    def _check_unit(self, times_ms: list[float]) -> None:
        if self._interval_ms is None or len(times_ms) <= STEPS_CHECKED:
            return
        step_ms = median(np.diff(times_ms).tolist())  # numpy's first median stalls on an import
        if not 1 / MAX_RATE_ERROR < step_ms / self._interval_ms < MAX_RATE_ERROR:
            raise DataError(
                f"Samples are {step_ms:.4g} ms apart, but interval_ms is {self._interval_ms:.4g}. "
                "time_ms is probably in another unit."
            )


def _rows(*columns: ArrayLike) -> list[list[float]]:
    try:
        table = np.array(columns, float)
    except TypeError, ValueError:
        table = None
    if table is None or table.ndim > 2:
        raise DataError("time_ms, yaw_deg and pitch_deg must be three numbers, or three equally long arrays.")
    return table.reshape(3, -1).T.tolist()


def _require_near(late_ms: float) -> None:
    # Or every sample from here on would be dropped without a word.
    if late_ms > MAX_LATE_MS:
        raise DataError(
            f"A sample is {late_ms / 1000:.4g} s older than one before it. If the tracker's clock has "
            "jumped, call live() again."
        )
