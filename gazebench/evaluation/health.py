"""What each recording and its events look like."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from gazebench.data.corpus import Corpus
from gazebench.data.recording import SACCADE
from gazebench.evaluation.base import Evaluation, File, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.faults import worst_first
from gazebench.evaluation.sketch import middle_start_ms, sketch
from gazebench.evaluation.stream import Stream
from gazebench.events import Events

AMPLITUDE_EDGES_DEG = np.geomspace(0.01, 100, 41)
TRACE_MS = 10_000
SKETCHES = "sketches.json"


class Health(Evaluation):
    """A sketch of each recording, worst first, from which a page is drawn."""

    uses_model = False

    def run(self, context: Context) -> Outcomes:
        datasets = [_sketches(stream, corpus) for stream in context.streams for corpus in stream.corpora]
        yield File(SKETCHES, json.dumps(datasets, separators=(",", ":")).encode())


def _sketches(stream: Stream, corpus: Corpus) -> dict[str, Any]:
    own = [index for index in worst_first(stream.verdicts) if stream.datasets[index] == corpus.name]
    centres = [
        (stream.verdicts[index].traits.yaw_deg, stream.verdicts[index].traits.pitch_deg) for index in own
    ]
    return {
        "name": corpus.name,
        "role": stream.role,
        "left_out": corpus.left_out,
        "usual_deg": np.median(centres, axis=0).tolist(),
        "recordings": [
            recording_health(stream.all_tokens[index].events)
            | {
                "id": stream.all_recordings[index].id,
                "reasons": stream.verdicts[index].reasons,
                "sketch": sketch(stream.all_recordings[index]),
            }
            for index in own
        ],
    }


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
    start = middle_start_ms(trace.time_ms, TRACE_MS)
    samples = (trace.time_ms >= start) & (trace.time_ms < start + TRACE_MS)
    inside = (events.end_ms >= start) & (events.start_ms < start + TRACE_MS)
    return {
        "samples": {name: getattr(trace, name)[samples].round(3).tolist() for name in trace._fields[1:]},
        "events": {
            name: getattr(events, name)[inside].round(3).tolist()
            for name in ("kind", "start_ms", "end_ms", "time_ms", "yaw_deg", "pitch_deg")
        },
    }
