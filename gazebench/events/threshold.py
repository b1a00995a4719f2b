"""I-VT's adaptive threshold: the median speed plus a number of robust standard deviations."""

import numpy as np

MAD_TO_SIGMA = 1.4826

# Speeds are counted in bins 2% wide, so that any number of them takes the same memory.
EDGES_DEG_S = np.geomspace(0.1, 10_000, 576)
BIN_SPEEDS_DEG_S = np.concatenate([[0], np.sqrt(EDGES_DEG_S[1:] * EDGES_DEG_S[:-1]), EDGES_DEG_S[-1:]])
GROWTH = 1.125  # the estimate is renewed whenever the number of speeds has grown by this factor


def whole_threshold(speed_deg_s: np.ndarray, mad_factor: float, floor_deg_s: float) -> float:
    """The paper's, from all of a recording's speeds."""
    measured = speed_deg_s[~np.isnan(speed_deg_s)]
    if not len(measured):
        return floor_deg_s
    median = np.median(measured)
    return _above_noise(median, np.median(np.abs(measured - median)), mad_factor, floor_deg_s)


class RunningThreshold:
    """The same rule on the speeds before each sample. It starts at the floor."""

    def __init__(self, mad_factor: float, floor_deg_s: float) -> None:
        self.value_deg_s = float(floor_deg_s)
        self._rule = (mad_factor, floor_deg_s)
        self._counts = np.zeros(len(BIN_SPEEDS_DEG_S), int)
        self._seen, self._renew_at = 0, 1

    def push(self, speed_deg_s: np.ndarray) -> np.ndarray:
        """The threshold for each of the next speeds. How they are parted into calls makes no difference."""
        thresholds = np.full(len(speed_deg_s), self.value_deg_s)
        rows = np.flatnonzero(~np.isnan(speed_deg_s))
        while len(rows):
            taken, rows = rows[: self._renew_at - self._seen], rows[self._renew_at - self._seen :]
            np.add.at(self._counts, EDGES_DEG_S.searchsorted(speed_deg_s[taken]), 1)
            thresholds[taken] = self.value_deg_s
            self._seen += len(taken)
            if self._seen == self._renew_at:
                self._renew()
        return thresholds

    def _renew(self) -> None:
        median = _counted_median(BIN_SPEEDS_DEG_S, self._counts)
        deviation = _counted_median(np.abs(BIN_SPEEDS_DEG_S - median), self._counts)
        self.value_deg_s = _above_noise(median, deviation, *self._rule)
        self._renew_at = int(self._seen * GROWTH) + 1


def _above_noise(median: float, deviation: float, mad_factor: float, floor_deg_s: float) -> float:
    return max(floor_deg_s, float(median + mad_factor * (MAD_TO_SIGMA * deviation)))


def _counted_median(values: np.ndarray, counts: np.ndarray) -> float:
    order = values.argsort(kind="stable")
    below = counts[order].cumsum()
    return values[order[below.searchsorted(below[-1] / 2)]]
