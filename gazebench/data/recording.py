"""One recording, in the form that every reader produces."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import DataError

FIXATION, SACCADE, UNLABELLED = 0, 1, -1
EVENT_NAMES = ("fixation", "saccade")
UNNAMED = "recording"  # the id of a recording that was given none
MIN_GAP_MS = 75.0
GAP_INTERVALS = 2.5
SLACK_MS = 1e-6  # keeps a time that falls on a limit from turning on how it was rounded
PER_SAMPLE = ("time_ms", "yaw_deg", "pitch_deg", "valid", "label", "frame")
ACTIVITY, READING = "activity", "reading"  # names of spans; READING's labels are "reading" and "other"


def longest_step_ms(interval_ms: float) -> float:
    """Between valid samples of one segment."""
    return max(MIN_GAP_MS, GAP_INTERVALS * interval_ms)


class Span(NamedTuple):
    """A label that holds from `start_ms` up to, but not at, `end_ms`."""

    start_ms: float
    end_ms: float
    label: str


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
    spans: dict[str, tuple[Span, ...]] = field(default_factory=dict)  # by name; sorted and not overlapping
    participant: str | None = None
    group: str | None = None  # the safest unit to split by when the person is unknown
    remarks: tuple[str, ...] = ()  # what reading assumed or mended, each to follow "2 of 9 recordings"
    origin: str | None = None  # a digest of the gaze as it was read, which later changes leave alone

    @property
    def gap_ms(self) -> float:
        """A longer step between valid samples ends a segment."""
        return longest_step_ms(self.interval_ms)

    @property
    def duration_s(self) -> float:
        return float(self.time_ms[-1] - self.time_ms[0]) / 1000 if len(self.time_ms) else 0.0

    def trace(self) -> Trace:
        index = np.flatnonzero(self.valid)
        time_ms = self.time_ms[index]
        segment = np.cumsum(np.diff(time_ms, prepend=time_ms[:1]) > self.gap_ms + SLACK_MS)
        return Trace(index, time_ms, self.yaw_deg[index], self.pitch_deg[index], segment)

    def until(self, time_ms: float) -> Recording:
        """What a live system has seen by `time_ms`. The median interval stays that of the whole."""
        return replace(self, **self.columns(slice(np.searchsorted(self.time_ms, time_ms, side="right"))))

    def between(self, start_ms: float, end_ms: float) -> Recording:
        """The samples from `start_ms` up to, but not at, `end_ms`, timed from the first of them.

        The median interval stays that of the whole.
        """
        window = self.columns(slice(*self.time_ms.searchsorted([start_ms - SLACK_MS, end_ms - SLACK_MS])))
        time_ms, yaw_deg, valid = window["time_ms"], window["yaw_deg"], window["valid"]
        zero_ms = float(time_ms[0]) if len(time_ms) else start_ms
        # Whole turns that unwrapping added before the window are not part of it.
        turns = round(float(yaw_deg[valid.argmax()]) / 360) if valid.any() else 0
        window |= {"time_ms": time_ms - zero_ms, "yaw_deg": yaw_deg - 360 * turns}
        spans = {
            name: tuple(
                Span(max(span.start_ms - zero_ms, 0), min(span.end_ms, end_ms) - zero_ms, span.label)
                for span in spans
                if span.end_ms > zero_ms and span.start_ms < end_ms
            )
            for name, spans in self.spans.items()
        }
        return replace(
            self,
            **window,
            start_ns=self.start_ns + round(zero_ms * 1e6),
            spans={name: inside for name, inside in spans.items() if inside},
        )

    def columns(self, rows: slice | np.ndarray) -> dict[str, Any]:
        """These rows of each field that has a value for every sample."""
        return {name: values[rows] for name in PER_SAMPLE if (values := getattr(self, name)) is not None}

    def labels_at(self, name: str, times_ms: ArrayLike) -> np.ndarray:
        """The label of the span that holds each time, or "" where none does."""
        start_ms, end_ms, labels = zip(Span(-np.inf, -np.inf, ""), *self.spans.get(name, ()), strict=True)
        times_ms = np.asarray(times_ms, dtype=float) + SLACK_MS
        latest = np.searchsorted(start_ms, times_ms, side="right") - 1
        return np.where(times_ms < np.take(end_ms, latest), np.take(labels, latest), "")

    def with_spans(self, name: str, spans: Iterable[Span]) -> Recording:
        """With these as its spans called `name`. With none, the name is absent."""
        ordered = tuple(sorted(spans))
        for earlier, later in pairwise(ordered):
            if later.start_ms < earlier.end_ms - SLACK_MS:
                raise DataError(
                    f"two {name} spans overlap: {earlier.start_ms:.10g} to {earlier.end_ms:.10g} ms and "
                    f"{later.start_ms:.10g} to {later.end_ms:.10g} ms"
                )
        named = self.spans | {name: ordered}
        return replace(self, spans={key: named[key] for key in sorted(named) if named[key]})

    def with_labels(self, name: str, labels: ArrayLike) -> Recording:
        """With a span for each run of equal `labels`, which are one for each sample, or one for all.

        "" is no label. A span ends at the next sample, or one interval after its last if a gap follows.
        """
        labels, time_ms = np.asarray(labels), self.time_ms
        if not len(time_ms):
            return self
        if labels.ndim == 0:
            labels, first = labels[None], np.array([0])
        else:
            first = np.flatnonzero(np.append(True, labels[1:] != labels[:-1]))
        last_ms, next_ms = time_ms[np.append(first[1:], 0) - 1], np.append(time_ms[first[1:]], np.inf)
        end_ms = np.where(next_ms - last_ms <= self.gap_ms, next_ms, last_ms + self.interval_ms)
        runs = map(Span, time_ms[first].tolist(), end_ms.tolist(), labels[first].tolist(), strict=True)
        return self.with_spans(name, (span for span in runs if span.label))

    def relabelled(self, name: str, labels: Mapping[str, str]) -> Recording:
        """With each span's label looked up in `labels`. A span whose label becomes "" is dropped."""
        spans = [Span(start, end, labels[old]) for start, end, old in self.spans.get(name, ()) if labels[old]]
        return self.with_spans(name, spans)

    def with_remark(self, remark: str) -> Recording:
        return replace(self, remarks=(*self.remarks, remark))

    def with_reading(self, flags: ArrayLike) -> Recording:
        """`with_labels` for READING, from 1, 0 or UNLABELLED."""
        flags = np.asarray(flags)
        return self.with_labels(READING, np.select([flags == 1, flags == 0], [READING, "other"], ""))


def make_recording(
    time: ArrayLike,
    yaw_deg: ArrayLike,
    pitch_deg: ArrayLike,
    valid: ArrayLike | None = None,
    *,
    id: str = UNNAMED,
    ns_per_tick: int = 1_000_000,
    label: ArrayLike | None = None,
    frame: ArrayLike | None = None,
    reading: ArrayLike | None = None,
    activity: ArrayLike | None = None,
    participant: str | None = None,
    group: str | None = None,
) -> Recording:
    """Sort by time, keep the first of equal timestamps, and unwrap yaw.

    `time` is in ticks of `ns_per_tick` (milliseconds by default). Pass long clocks as integers: they do not
    fit a float. `label`, `frame`, `reading` (1, 0 or UNLABELLED) and `activity` (text) are one value per
    sample, or one for all.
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
    if (np.abs(yaw) > 90).any():
        yaw[usable] = np.unwrap((yaw[usable] + 180) % 360 - 180, period=360)
    ticks = time[keep]
    first = ticks[0].item() if len(ticks) else 0
    time_ms = (ticks - first).astype(float) * ns_per_tick / 1e6
    recording = Recording(
        id=id,
        time_ms=time_ms,
        yaw_deg=yaw,
        pitch_deg=pitch,
        valid=usable,
        interval_ms=float(np.median(np.diff(time_ms))) if len(time_ms) > 1 else 0.0,
        start_ns=round(first * ns_per_tick),
        label=per_sample(label, np.int8),
        frame=per_sample(frame, np.int64),
        participant=participant,
        group=group,
        origin=hashlib.sha256(np.stack([yaw, pitch], dtype=np.float32).data).hexdigest()[:32],
    )
    if reading is not None:
        recording = recording.with_reading(reading if np.ndim(reading) == 0 else np.asarray(reading)[keep])
    if activity is not None:
        labels = activity if np.ndim(activity) == 0 else np.asarray(activity)[keep]
        recording = recording.with_labels(ACTIVITY, labels)
    return recording
