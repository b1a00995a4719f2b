"""One recording, in the form that every reader produces."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import DataError

FIXATION, SACCADE, UNLABELLED = 0, 1, -1
EVENT_NAMES = ("fixation", "saccade")
MIN_GAP_MS = 75.0
GAP_INTERVALS = 2.5
SLACK_MS = 1e-6  # keeps a time that falls on a limit from turning on how it was rounded
PER_SAMPLE = ("time_ms", "yaw_deg", "pitch_deg", "valid", "label", "frame", "reading")


class Trace(NamedTuple):
    """The valid samples of a recording. `row` is each one's row in the recording."""

    row: np.ndarray
    time_ms: np.ndarray
    yaw_deg: np.ndarray
    pitch_deg: np.ndarray
    segment: np.ndarray

    def segment_end_ms(self) -> np.ndarray:
        """The time of each segment's last sample."""
        return self.time_ms[np.flatnonzero(np.diff(self.segment, append=-1))]


@dataclass(frozen=True, eq=False)
class Recording:
    """Head-relative gaze: yaw to the right and unwrapped, pitch up, both NaN where not `valid`.

    Make one with `make_recording`, which establishes these rules.
    """

    id: str
    time_ms: np.ndarray  # strictly increasing, from 0
    yaw_deg: np.ndarray
    pitch_deg: np.ndarray
    valid: np.ndarray
    interval_ms: float  # median over all samples
    start_ns: int  # the device's clock at time 0
    label: np.ndarray | None = None  # the vendor's FIXATION, SACCADE or UNLABELLED
    frame: np.ndarray | None = None  # video frame numbers
    reading: np.ndarray | None = None  # 1 reading, 0 not reading, UNLABELLED
    participant: str | None = None
    group: str | None = None  # the safest unit to split by when the person is unknown

    @property
    def gap_ms(self) -> float:
        """A longer step between valid samples ends a segment."""
        return max(MIN_GAP_MS, GAP_INTERVALS * self.interval_ms)

    @property
    def duration_s(self) -> float:
        return float(self.time_ms[-1] - self.time_ms[0]) / 1000 if len(self.time_ms) else 0.0

    def trace(self) -> Trace:
        index = np.flatnonzero(self.valid)
        time_ms = self.time_ms[index]
        segment = np.cumsum(np.diff(time_ms, prepend=time_ms[:1]) > self.gap_ms + SLACK_MS)
        return Trace(index, time_ms, self.yaw_deg[index], self.pitch_deg[index], segment)

    def until(self, time_ms: float) -> "Recording":
        """What a live system has seen by `time_ms`. The median interval stays that of the whole."""
        stop = np.searchsorted(self.time_ms, time_ms, side="right")
        cut: dict[str, Any] = {
            name: values[:stop] for name in PER_SAMPLE if (values := getattr(self, name)) is not None
        }
        return replace(self, **cut)


def make_recording(
    time: ArrayLike,
    yaw_deg: ArrayLike,
    pitch_deg: ArrayLike,
    valid: ArrayLike | None = None,
    *,
    id: str = "recording",
    ns_per_tick: int = 1_000_000,
    label: ArrayLike | None = None,
    frame: ArrayLike | None = None,
    reading: ArrayLike | None = None,
    participant: str | None = None,
    group: str | None = None,
) -> Recording:
    """Sort by time, keep the first of equal timestamps, and unwrap yaw.

    `time` is in ticks of `ns_per_tick` (milliseconds by default). Pass long clocks as integers: they do not
    fit a float. `label`, `frame` and `reading` are one value per sample, or one for all.
    """
    time = np.asarray(time)
    yaw, pitch = np.asarray(yaw_deg, dtype=float), np.asarray(pitch_deg, dtype=float)
    if time.ndim != 1 or not time.shape == yaw.shape == pitch.shape:
        raise DataError(f"time, yaw and pitch must be equally long, not {time.shape, yaw.shape, pitch.shape}")
    if not np.isfinite(time).all():
        raise DataError(f"sample {np.argmin(np.isfinite(time)) + 1} has no timestamp")
    keep: np.ndarray | slice = slice(None)
    if not (time[1:] > time[:-1]).all():
        keep = np.unique(time, return_index=True)[1]

    def per_sample(values: ArrayLike | None, dtype: type) -> np.ndarray | None:
        return None if values is None else np.broadcast_to(np.asarray(values, dtype), time.shape)[keep]

    usable = np.isfinite(yaw[keep]) & np.isfinite(pitch[keep])
    if (given := per_sample(valid, bool)) is not None:
        usable &= given
    yaw, pitch = np.where(usable, yaw[keep], np.nan), np.where(usable, pitch[keep], np.nan)
    if usable.any() and np.nanmax(np.abs(yaw)) > 90:
        yaw[usable] = np.unwrap((yaw[usable] + 180) % 360 - 180, period=360)
    ticks = time[keep]
    first = ticks[0].item() if len(ticks) else 0
    time_ms = (ticks - first).astype(float) * ns_per_tick / 1e6
    return Recording(
        id=id,
        time_ms=time_ms,
        yaw_deg=yaw,
        pitch_deg=pitch,
        valid=usable,
        interval_ms=float(np.median(np.diff(time_ms))) if len(time_ms) > 1 else 0.0,
        start_ns=round(first * ns_per_tick),
        label=per_sample(label, np.int8),
        frame=per_sample(frame, np.int64),
        reading=per_sample(reading, np.int8),
        participant=participant,
        group=group,
    )
