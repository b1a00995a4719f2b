"""What the encoder reads: gaze at fixed lags before a time, so that the tracker's rate does not matter."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazebench.data.recording import SLACK_MS, Recording
from gazebench.events.clocked import ticks

PATCH_MS = 100.0  # the network takes one step for each patch
STEPS = 3  # of gaze in a patch
STEP_MS = PATCH_MS / STEPS
PATCH_LAGS = np.array([0, 1, 2, 3, 6, 12, 24, 48])  # in steps
PATCH_LAGS_MS = PATCH_LAGS * STEP_MS
LATEST_LAG_MS = 1000 / 60  # a fast tracker shows a saccade's start sooner than a patch's steps do
CENTRE_LAGS_MS = np.arange(1, 13) * 800.0  # gaze tends to return to its mean over these
PRESENT_LAGS_MS = np.concatenate([PATCH_LAGS_MS, [LATEST_LAG_MS], CENTRE_LAGS_MS])
PATCH_INPUTS, PRESENT_INPUTS = 35, 41
REST_DEG = -10j  # head-worn trackers see the eyes rest below straight ahead


class Samples(NamedTuple):
    """Valid samples. Gaze is yaw + i pitch, which makes turning and scaling it one product."""

    time_ms: np.ndarray
    gaze_deg: np.ndarray
    gap_ms: float  # gaze counts as lost during a longer step

    @classmethod
    def of(cls, recording: Recording, rows: slice = slice(None)) -> Samples:
        valid = recording.valid[rows]
        gaze_deg = recording.yaw_deg[rows][valid] + 1j * recording.pitch_deg[rows][valid]
        return cls(recording.time_ms[rows][valid], gaze_deg, recording.gap_ms)

    def latest(self, times_ms: np.ndarray) -> np.ndarray:
        """The last sample at or before each time, or -1."""
        return np.searchsorted(self.time_ms, times_ms + SLACK_MS, side="right") - 1

    def at(self, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Interpolated gaze, and whether the tracker saw it. Beyond either end, gaze stands still."""
        after = self.time_ms.searchsorted(times_ms - SLACK_MS)
        next_ms = self.time_ms.take(after, mode="clip")
        step_ms = next_ms - self.time_ms.take(after - 1, mode="clip")
        seen = (np.abs(next_ms - times_ms) <= SLACK_MS) | (
            (step_ms > 0) & (step_ms <= self.gap_ms + SLACK_MS)
        )
        return np.interp(times_ms, self.time_ms, self.gaze_deg), seen


def lagged(samples: Samples, times_ms: np.ndarray, lags_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`samples.at` each lag before each time, shape (lags, times)."""
    return samples.at(times_ms - lags_ms[:, None])


def lagged_each(
    stretches: Sequence[Samples], times_ms: Iterable[np.ndarray], lags_ms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`lagged` for several stretches with equally many times, shape (lags, times, stretches)."""
    parts = [lagged(stretch, own_ms, lags_ms) for stretch, own_ms in zip(stretches, times_ms, strict=True)]
    gaze_deg, seen = zip(*parts, strict=True)
    return np.stack(gaze_deg, axis=-1), np.stack(seen, axis=-1)


def patch_number(times_ms: np.ndarray) -> np.ndarray:
    """Of the last patch that has ended. Patch 0 ends at time 0."""
    return ticks(times_ms, PATCH_MS).astype(np.int64)


def patches(stretches: Sequence[Samples], first: int, stop: int) -> np.ndarray:
    """Those numbered from `first` up to `stop` of each stretch, shape (patches, stretches, PATCH_INPUTS)."""
    # Every lag is a whole number of steps, so gaze is looked up once for each step.
    steps = np.arange(STEPS * first - PATCH_LAGS[-1], STEPS * (stop - 1) + 1)
    looked_up = zip(*(stretch.at(steps * STEP_MS) for stretch in stretches), strict=True)
    gaze_deg, seen = (np.stack(part, axis=-1) for part in looked_up)
    rows = STEPS * np.arange(stop - first) + PATCH_LAGS[-1] - PATCH_LAGS[:, None]
    return np.ascontiguousarray(patch_inputs(gaze_deg[rows], seen[rows]))


def present_at(samples: Samples, times_ms: np.ndarray) -> np.ndarray:
    """Shape (times, PRESENT_INPUTS). The first columns are a patch that ends at that time."""
    return present_inputs(*lagged(samples, times_ms, PRESENT_LAGS_MS))


def patch_inputs(gaze_deg: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """From `lagged` gaze at `PATCH_LAGS_MS`, shape (lags, ...), to shape (..., PATCH_INPUTS)."""
    return _side_by_side(_patch_columns(gaze_deg, seen))


def _patch_columns(gaze_deg: np.ndarray, seen: np.ndarray) -> list[np.ndarray]:
    steps = (gaze_deg[:STEPS] - gaze_deg[1 : STEPS + 1]).astype(np.complex64)
    offsets = (gaze_deg[:1] - gaze_deg[STEPS : len(PATCH_LAGS_MS)]).astype(np.complex64)
    position = gaze_deg[:1] - REST_DEG
    yaw = position.real - 360 * np.rint(position.real / 360)
    return [
        *_compressed(steps, 0.2),
        *(axis.clip(-12, 12) / 4 for axis in (steps.real, steps.imag)),
        *_compressed(offsets, 1.0),
        *(axis.clip(-60, 60) / 12 for axis in (yaw, position.imag)),
        ~seen[:STEPS],
    ]


def present_inputs(gaze_deg: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """From `lagged` gaze at `PRESENT_LAGS_MS`: a patch that ends now, and what else helps a forecast."""
    latest = len(PATCH_LAGS_MS)
    weights = seen[latest:] + 0.01  # gaze that was not seen counts only if none was
    centre = (gaze_deg[latest:] * weights).sum(axis=0) / weights.sum(axis=0)
    step, offset = ((gaze_deg[:1] - earlier).astype(np.complex64) for earlier in (gaze_deg[latest], centre))
    return _side_by_side(
        [*_patch_columns(gaze_deg, seen), *_compressed(step, 0.2), *_compressed(offset, 2.0)]
    )


def _side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    stacked = np.concatenate(columns, dtype=np.float32)
    return stacked.transpose(*range(1, stacked.ndim), 0)  # np.moveaxis is slow to start, which tells live


def _compressed(moves_deg: np.ndarray, scale_deg: float) -> list[np.ndarray]:
    """Each move in its own direction at a logarithmic length, and its log size.

    Drift and saccades differ a hundredfold in size, and both tell what a person is doing.
    """
    right, up = moves_deg.real, moves_deg.imag
    size = np.sqrt(right * right + up * up + 1e-8)
    shrink = np.log(1 + size / scale_deg) / size
    return [right * shrink, up * shrink, 0.7 * np.log(size / scale_deg + 0.1) - 0.5]
