"""What recordings, events and tokens look like before any model sees them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gazebench.data.recording import SACCADE
from gazebench.evaluation.undefined import Measures, Undefined
from gazebench.events import Events
from gazebench.tokenizers import Sequences, Status, Tokenizer, Tokens

AMPLITUDE_EDGES_DEG = np.geomspace(0.01, 100, 41)
TRACE_MS = 10_000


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


def stream_health(tokenizer: Tokenizer, recordings: Sequence[Tokens]) -> Measures:
    """Counts for one dataset, from the tokens that passed the length filter.

    Shares are of their events, in the last channel, so they count events that emit no token too.
    """
    sources = [tokens.events.recording for tokens in recordings]
    seconds = sum(recording.duration_s for recording in sources)
    events = sum(len(tokens.events) for tokens in recordings)
    lengths = Sequences.of(recordings).lengths
    found = sum(np.count_nonzero(np.bincount(tokens.events.sequence)) for tokens in recordings)
    kept = [one.status[np.isin(one.events.sequence, one.sequence)] for one in recordings]
    status = np.bincount(np.concatenate(kept), minlength=len(Status))
    count = int(lengths.sum())
    empty, brief = (
        Undefined("no sequence passes the length filter"),
        Undefined("the recordings have no duration"),
    )
    interval_ms = float(np.median([recording.interval_ms for recording in sources]))
    shares = {
        "zero_share": status[Status.NO_MOTION :].sum() * tokenizer.channels[-1].has_zero,
        "no_motion_share": status[Status.NO_MOTION],
        "no_target_share": status[Status.NO_TARGET],
        "out_of_range_share": status[Status.OUT_OF_RANGE],
    }
    return {
        "recordings": len(sources),
        "samples": sum(len(recording.valid) for recording in sources),
        "valid_samples": sum(int(recording.valid.sum()) for recording in sources),
        "minutes": seconds / 60,
        "rate_hz": 1000 / interval_ms if interval_ms else brief,
        "events": events,
        "events_per_s": events / seconds if seconds else brief,
        "sequences": len(lengths),
        "dropped_sequences": int(found) - len(lengths),
        "median_length": float(np.median(lengths)) if count else empty,
        "tokens": count,
        "tokens_per_s": count / seconds if seconds else brief,
    } | {name: float(part / status.sum()) if count else empty for name, part in shares.items()}


def vocabulary_health(counts: np.ndarray) -> Measures:
    """From the number of times each id occurs."""
    if not counts.any():
        reason = "no sequence passes the length filter" if len(counts) else "the values are continuous"
        return dict.fromkeys(["entropy", "top10_share", "vocabulary_use"], Undefined(reason))
    shares = np.sort(counts[counts > 0]) / counts.sum()
    return {
        "entropy": float(np.sum(shares * np.log2(1 / shares))),
        "top10_share": float(shares[-10:].sum()),
        "vocabulary_use": len(shares) / len(counts),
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
