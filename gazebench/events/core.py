"""Events, and the step from runs of samples to events that all interfaces share."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gazebench.data.recording import Recording, Trace
from gazebench.settings import Settings

PER_EVENT = (
    "kind",
    "start_ms",
    "end_ms",
    "time_ms",
    "yaw_deg",
    "pitch_deg",
    "known_at_ms",
    "segment",
    "sequence",
)


@dataclass(frozen=True, eq=False)
class Events:
    """The events of one recording in time order; every array has one value per event."""

    recording: Recording
    kind: np.ndarray  # FIXATION or SACCADE
    start_ms: np.ndarray  # first and last valid sample
    end_ms: np.ndarray
    time_ms: np.ndarray  # means over the valid samples
    yaw_deg: np.ndarray
    pitch_deg: np.ndarray
    # When a live system could emit the event; never decreases. If the interface looks at the whole
    # recording, that is its end.
    known_at_ms: np.ndarray
    segment: np.ndarray
    sequence: np.ndarray  # models see no context across sequences
    threshold_deg_s: float | None = None
    interface: EventInterface | None = None  # what found them

    def __len__(self) -> int:
        return len(self.kind)

    def rows(self, rows: slice) -> Events:
        return self._with({name: getattr(self, name)[rows] for name in PER_EVENT})

    def followed_by(self, later: Events) -> Events:
        return self._with(
            {name: np.concatenate([getattr(self, name), getattr(later, name)]) for name in PER_EVENT}
        )

    def _with(self, columns: dict[str, Any]) -> Events:
        return Events(**vars(self) | columns)

    @property
    def position_deg(self) -> np.ndarray:
        """Yaw and pitch, shape (n, 2)."""
        position = np.empty((len(self.kind), 2))  # np.stack is slow to start, which tells in live use
        position[:, 0], position[:, 1] = self.yaw_deg, self.pitch_deg
        return position

    def step_deg(self) -> np.ndarray:
        """The displacement to the next event, shape (n, 2); NaN for the last event of a segment."""
        position, step = self.position_deg, np.full((len(self), 2), np.nan)
        step[:-1] = np.where(
            (self.segment[1:] == self.segment[:-1])[:, None], position[1:] - position[:-1], np.nan
        )
        return step


class EventInterface(Settings):
    @property
    def name(self) -> str:
        """The class's name in snake case, as its config is named."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()

    def detect(self, recording: Recording) -> Events:
        raise NotImplementedError

    def events_of(self, recording: Recording) -> Events:
        """What `detect` finds, marked as this interface's even if `detect` does not say so."""
        return replace(self.detect(recording), interface=self)

    def causal(self) -> Self:
        """This interface with nothing that looks at the whole recording: itself, if it has nothing."""
        return self


def run_starts(trace: Trace, key: np.ndarray) -> np.ndarray:
    """Where runs of one `key` within one segment start, as positions in the trace."""
    changed = np.ones(len(key), bool)
    changed[1:] = (key[1:] != key[:-1]) | (trace.segment[1:] != trace.segment[:-1])
    return changed.nonzero()[0]


def run_ends(trace: Trace, starts: np.ndarray) -> np.ndarray:
    """The last sample of each run."""
    return np.concatenate([starts, [len(trace.time_ms)]])[1:] - 1


def segment_bounds(trace: Trace) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the first and the last of its segment."""
    starts = run_starts(trace, trace.segment)
    number = trace.segment - trace.segment[:1]
    return starts[number], run_ends(trace, starts)[number]


def seen_at_ms(recording: Recording, trace: Trace, needed: np.ndarray, segment: np.ndarray) -> np.ndarray:
    """When the samples `needed` arrive or, if `segment` ends before them, when the wait reveals the gap."""
    last = trace.segment.searchsorted(segment, side="right") - 1
    return trace.time_ms[np.minimum(needed, last)] + np.where(needed > last, recording.gap_ms, 0)


def events_from_runs(
    recording: Recording,
    trace: Trace,
    starts: np.ndarray,
    kind: np.ndarray,
    *,
    known_at_ms: np.ndarray | None = None,
    sequence_per_segment: bool = False,
    threshold_deg_s: float | None = None,
    interface: EventInterface | None = None,
) -> Events:
    """One event per run of the trace. Runs of a negative `kind` are left out.

    Unless `known_at_ms` says otherwise, a run is known when the next sample, or a gap, closes it.
    """
    last = run_ends(trace, starts)
    counts = last - starts + 1
    if known_at_ms is None:
        known_at_ms = seen_at_ms(recording, trace, last + 1, trace.segment[starts])
    keep = kind >= 0
    segment = trace.segment[starts][keep].astype(np.int32)

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(values, starts) / counts)[keep]

    return Events(
        recording=recording,
        kind=kind[keep].astype(np.int8),
        start_ms=trace.time_ms[starts][keep],
        end_ms=trace.time_ms[last][keep],
        time_ms=mean(trace.time_ms),
        yaw_deg=mean(trace.yaw_deg),
        pitch_deg=mean(trace.pitch_deg),
        known_at_ms=known_at_ms[keep],
        segment=segment,
        sequence=segment if sequence_per_segment else np.zeros_like(segment),
        threshold_deg_s=threshold_deg_s,
        interface=interface,
    )
