"""A recording boiled down to the few hundred numbers of a small picture."""

from typing import Any

import numpy as np

from gazebench.data.recording import Recording

POINTS, BINS = 300, 130
CLOSE_UP_MS, CLOSE_UP_POINTS = 3000.0, 180


def sketch(recording: Recording) -> dict[str, Any]:
    """Angles are whole degrees, except in the close-up, where they are tenths from its median."""
    trace = recording.trace()
    if not len(trace.row):
        return {"points": [], "tracked": [0] * BINS, "yaw": [], "pitch": [], "close_up": []}
    angles = np.stack([trace.yaw_deg, trace.pitch_deg])
    some = np.linspace(0, len(trace.row) - 1, POINTS).astype(int)

    bin_ms = (1000 * recording.duration_s + recording.interval_ms) / BINS or 1
    bins, first, counts = np.unique(
        (trace.time_ms // bin_ms).astype(int), return_index=True, return_counts=True
    )
    tracked = np.bincount(bins, np.minimum(counts * recording.interval_ms / bin_ms, 1), BINS)
    low, high = (_whole(extreme.reduceat(angles, first, axis=1)) for extreme in (np.minimum, np.maximum))
    yaw, pitch = (np.stack([bins, low[axis], high[axis]], axis=1).tolist() for axis in range(2))

    start_ms = middle_start_ms(trace.time_ms, CLOSE_UP_MS)
    near = np.arange(*np.searchsorted(trace.time_ms, [start_ms, start_ms + CLOSE_UP_MS]))
    near = near[:: len(near) // (CLOSE_UP_POINTS + 1) + 1]
    tenths = _whole(10 * (angles[:, near] - np.median(angles[:, near], axis=1, keepdims=True)))
    close_up = np.stack([trace.segment[near], _whole(trace.time_ms[near] - start_ms), *tenths], axis=1)
    return {
        "points": np.unique(_whole(angles[:, some]).T, axis=0).tolist(),  # yaw, pitch
        "tracked": _whole(100 * tracked).tolist(),  # percent of each bin of time
        "yaw": yaw,  # bin, lowest, highest
        "pitch": pitch,
        "close_up": close_up.tolist(),  # segment, ms, yaw, pitch
    }


def middle_start_ms(time_ms: np.ndarray, length_ms: float) -> float:
    """The start of the window around the middle one of `time_ms`."""
    return max(0.0, float(time_ms[len(time_ms) // 2]) - length_ms / 2) if len(time_ms) else 0.0


def _whole(values: np.ndarray) -> np.ndarray:
    return np.rint(values).astype(int)
