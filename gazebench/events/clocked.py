"""Events that follow a clock and ignore what the eye does."""

import numpy as np
from pydantic import Field

from gazebench.data.recording import FIXATION, Recording, Trace
from gazebench.events.core import SLACK_MS, EventInterface, Events, events_from_runs, run_starts


class FrameSpan(EventInterface):
    """One fixation-typed event per video frame; each segment is a sequence."""

    fps: float = Field(24, gt=0, le=2000)  # for recordings without frame numbers

    def detect(self, recording: Recording) -> Events:
        trace = recording.trace()
        frame = _ticks(trace, 1000 / self.fps) if recording.frame is None else recording.frame[trace.row]
        starts = run_starts(trace, frame)
        kind = np.full(len(starts), FIXATION)
        return events_from_runs(recording, trace, starts, kind, sequence_per_segment=True)


class Tick(EventInterface):
    """One fixation-typed event at the first valid sample after each tick, known without delay."""

    period_ms: float = Field(30, gt=0)

    def detect(self, recording: Recording) -> Events:
        trace = recording.trace()
        first = run_starts(trace, _ticks(trace, self.period_ms))
        kept = Trace(*(values[first] for values in trace))
        kind = np.full(len(first), FIXATION)
        return events_from_runs(recording, kept, np.arange(len(first)), kind, known_at_ms=kept.time_ms)


def _ticks(trace: Trace, period_ms: float) -> np.ndarray:
    return np.floor((trace.time_ms + SLACK_MS) / period_ms)
