"""What each recording and its events look like."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gazebench.data.recording import SACCADE
from gazebench.evaluation.base import Evaluation, Outcomes
from gazebench.evaluation.context import Context
from gazebench.events import Events

AMPLITUDE_EDGES_DEG = np.geomspace(0.01, 100, 41)
TRACE_MS = 10_000


class Health(Evaluation):
    uses_model = False

    def run(self, context: Context) -> Outcomes:
        yield from ()


def recording_health(events: Events) -> dict[str, Any]:
    recording = events.recording
    seconds = recording.duration_s
    return {
        "rate_hz": 1000 / recording.interval_ms if recording.interval_ms else None,
        "duration_s": seconds,
        "valid_share": float(recording.valid.mean()),
        "gaps": int(recording.trace().segment.max(initial=0)),
        "threshold_deg_s": events.threshold_deg_s,
        "events": len(events),
        "events_per_s": len(events) / seconds if seconds else None,
    }


def amplitude_counts(recordings: Sequence[Events]) -> np.ndarray:
    """A histogram of the distances between successive fixations of one segment."""
    counts = np.zeros(len(AMPLITUDE_EDGES_DEG) - 1, int)
    for events in recordings:
        fixation = events.kind != SACCADE
        steps = np.diff(events.position_deg[fixation], axis=0)[np.diff(events.segment[fixation]) == 0]
        counts += np.histogram(np.clip(np.hypot(*steps.T), 0.01, 100), AMPLITUDE_EDGES_DEG)[0]
    return counts


def trace_excerpt(events: Events) -> dict[str, Any]:
    """The middle seconds of a recording's valid samples and their events, to be drawn."""
    trace = events.recording.trace()
    start = max(0.0, trace.time_ms[len(trace.time_ms) // 2] - TRACE_MS / 2)
    samples = (trace.time_ms >= start) & (trace.time_ms < start + TRACE_MS)
    inside = (events.end_ms >= start) & (events.start_ms < start + TRACE_MS)
    return {
        "samples": {name: getattr(trace, name)[samples].round(3).tolist() for name in trace._fields[1:]},
        "events": {
            name: getattr(events, name)[inside].round(3).tolist()
            for name in ("kind", "start_ms", "end_ms", "time_ms", "yaw_deg", "pitch_deg")
        },
    }
