"""The eye's velocity at each valid sample. A segment's first sample has none, so its speed is NaN."""

import numpy as np

from gazebench.data.geometry import great_circle_deg
from gazebench.data.recording import Trace
from gazebench.events.core import segment_bounds


def step_speed(trace: Trace) -> np.ndarray:
    """Great-circle speed in degrees per second from the previous valid sample."""
    yaw, pitch = trace.yaw_deg, trace.pitch_deg
    speed, elapsed_ms = np.full(len(yaw), np.nan), trace.time_ms[1:] - trace.time_ms[:-1]
    speed[1:] = great_circle_deg(yaw[:-1], pitch[:-1], yaw[1:], pitch[1:]) / elapsed_ms * 1000
    speed[1:][trace.segment[1:] != trace.segment[:-1]] = np.nan
    return speed


def smooth_velocity(trace: Trace, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Speed (deg/s) and heading (deg) from the mean of `side` samples before each to that of `side` from it.

    Both windows stop at the ends of the segment. With a `side` of 1 this is the plain step.
    """
    here = np.arange(len(trace.time_ms))
    first, last = segment_bounds(trace)
    edges = np.stack([np.maximum(here - side, first), here, np.minimum(here + side, last + 1)], axis=1)
    sizes = np.maximum(np.diff(edges), 1).T

    def means(values: np.ndarray) -> np.ndarray:
        # Differences of one running sum would lose the digits of a step in a long recording.
        sums = np.add.reduceat(np.append(values, 0), edges.ravel())
        return sums.reshape(-1, 3).T[:2] / sizes

    time, yaw, pitch = means(trace.time_ms), means(trace.yaw_deg), means(trace.pitch_deg)
    elapsed_s = np.where(here > first, time[1] - time[0], np.nan) / 1000
    speed = great_circle_deg(yaw[0], pitch[0], yaw[1], pitch[1]) / elapsed_s
    return speed, np.degrees(np.arctan2(pitch[1] - pitch[0], yaw[1] - yaw[0]))
