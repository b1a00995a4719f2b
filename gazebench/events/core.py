"""Events, and the step from runs of samples to events that all interfaces share."""

from dataclasses import dataclass

import numpy as np

from gazebench.data.recording import Recording, Trace
from gazebench.settings import Settings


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
    known_at_ms: np.ndarray  # when a live system could emit the event; never decreases
    segment: np.ndarray
    sequence: np.ndarray  # models see no context across sequences
    threshold_deg_s: float | None = None

    def __len__(self) -> int:
        return len(self.kind)

    @property
    def position_deg(self) -> np.ndarray:
        """Yaw and pitch, shape (n, 2)."""
        return np.stack([self.yaw_deg, self.pitch_deg], axis=1)

    def step_deg(self) -> np.ndarray:
        """The displacement to the next event, shape (n, 2); NaN for the last event of a segment."""
        step = np.full((len(self), 2), np.nan)
        inside = np.flatnonzero(self.segment[1:] == self.segment[:-1])
        step[inside] = np.diff(self.position_deg, axis=0)[inside]
        return step


class EventInterface(Settings):
    def detect(self, recording: Recording) -> Events:
        raise NotImplementedError


def run_starts(trace: Trace, key: np.ndarray) -> np.ndarray:
    """Where runs of one `key` within one segment start, as positions in the trace."""
    changed = np.ones(len(key), bool)
    changed[1:] = (key[1:] != key[:-1]) | (trace.segment[1:] != trace.segment[:-1])
    return np.flatnonzero(changed)


def closing_times(recording: Recording, trace: Trace, last: np.ndarray) -> np.ndarray:
    """When what follows the samples `last` is known: at the next sample, or once the wait reveals a gap."""
    following = np.append(trace.time_ms[1:], np.inf)[last]
    continues = np.append(trace.segment[1:], -1)[last] == trace.segment[last]
    return np.where(continues, following, trace.time_ms[last] + recording.gap_ms)


def events_from_runs(
    recording: Recording,
    trace: Trace,
    starts: np.ndarray,
    kind: np.ndarray,
    *,
    known_at_ms: np.ndarray | None = None,
    sequence_per_segment: bool = False,
    threshold_deg_s: float | None = None,
) -> Events:
    """One event per run of the trace. Runs of a negative `kind` are left out."""
    counts = np.diff(starts, append=len(trace.time_ms))
    last = starts + counts - 1
    if known_at_ms is None:
        known_at_ms = closing_times(recording, trace, last)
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
    )
