"""Forecast queries, and what a head may see at each. Nothing here reads past a query's time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazebench.data.recording import SLACK_MS, Recording
from gazebench.events.clocked import ticks
from gazebench.tokenizers import Tokenizer

CELL_DEG = 0.1

RAW_LAGS_MS = (0, 12, 30, 65, 100, 200, 300, 600, 1200, 2000)
RAW_MEANS_MS = (1000, 10_000, 60_000)
LAST_TOKENS = 8


class Queries(NamedTuple):
    recording: np.ndarray  # sorted
    time_ms: np.ndarray
    cells: np.ndarray  # (n, 2): the displacement over the horizon, in whole cells

    def times_by_recording(self, recordings: int) -> list[np.ndarray]:
        return np.split(self.time_ms, np.searchsorted(self.recording, np.arange(1, recordings)))


def make_queries(recordings: Sequence[Recording], horizon_ms: float, every_ms: float, limit: int) -> Queries:
    """The first valid sample after each tick whose segment lasts for the horizon, thinned to `limit`."""
    candidates = [_candidates_ms(recording, horizon_ms, every_ms) for recording in recordings]
    ends = np.cumsum([0, *map(len, candidates)])
    rows = np.sort(np.random.default_rng(0).choice(ends[-1], min(ends[-1], limit), replace=False))
    parts = [(np.empty(0, int), np.empty(0), np.empty((0, 2)))]
    for number, own in enumerate(np.split(rows, rows.searchsorted(ends))[1:-1]):
        if len(own):
            trace, time_ms = recordings[number].trace(), candidates[number][own - ends[number]]
            moved = [
                np.interp(time_ms + horizon_ms, trace.time_ms, angle)
                - angle[trace.time_ms.searchsorted(time_ms)]
                for angle in (trace.yaw_deg, trace.pitch_deg)
            ]
            parts.append((np.full(len(own), number), time_ms, np.rint(np.stack(moved, axis=1) / CELL_DEG)))
    return Queries(*map(np.concatenate, zip(*parts, strict=True)))


def _candidates_ms(recording: Recording, horizon_ms: float, every_ms: float) -> np.ndarray:
    trace = recording.trace()
    first = np.flatnonzero(np.diff(ticks(trace.time_ms, every_ms), prepend=-1))
    time_ms = trace.time_ms[first]
    return time_ms[time_ms + horizon_ms <= trace.segment_end_ms()[trace.segment[first]] + SLACK_MS]


def age_inputs(age_ms: np.ndarray) -> np.ndarray:
    """Age on two scales, capped so that one stale token is no outlier, and whether there is a token."""
    age = np.minimum(np.nan_to_num(age_ms), 5000)
    return np.stack([np.log1p(age / 30), np.minimum(age, 500) / 250, np.isnan(age_ms)], axis=1)


def raw_inputs(recording: Recording, times_ms: np.ndarray) -> np.ndarray:
    """The last valid sample at each lag, as compressed steps and offsets; gaze against its recent means."""
    trace = recording.trace()
    path = np.stack([trace.yaw_deg, trace.pitch_deg], axis=1)
    sample = np.maximum(np.searchsorted(trace.time_ms, times_ms[:, None] - RAW_LAGS_MS + SLACK_MS) - 1, 0)
    position, now = path[sample], sample[:, :1]
    steps, offsets = -np.diff(position, axis=1), position[:, :1] - position[:, 1:]
    sums = np.cumsum(np.vstack([[0, 0], path]), axis=0)
    first = np.searchsorted(trace.time_ms, times_ms[:, None] - RAW_MEANS_MS)
    means = (sums[now + 1] - sums[first]) / (now + 1 - first)[..., None]
    return _side_by_side(
        *_compressed(steps),
        np.arcsinh(offsets / 2),
        np.arcsinh((position[:, :1] - means) / 4),
        trace.segment[sample[:, 1:]] != trace.segment[now],
        (position[:, 0] + 180) % 360 - 180,
    )


def token_inputs(tokenizer: Tokenizer, recording: Recording, times_ms: np.ndarray) -> np.ndarray:
    """The last known tokens themselves, decoded, with their channels and event types and the latest's age."""
    tokens = tokenizer.causal().encode(recording)
    known = np.searchsorted(tokens.known_at_ms, times_ms, side="right")
    index = np.maximum(known[:, None] - np.arange(1, LAST_TOKENS + 1), -1)
    kind = tokens.events.kind[tokens.event_index]
    tells_kind = np.array([channel.event_type for channel in tokenizer.channels])[tokens.channel]
    rows = np.column_stack(
        [
            *_compressed(np.nan_to_num(tokenizer.decode(tokens.values))),
            np.eye(len(tokenizer.channels))[tokens.channel],
            np.where(tells_kind, kind, 0),
        ]
    )
    age_ms = times_ms - np.append(tokens.time_ms, np.nan)[index[:, 0]]
    return _side_by_side(np.vstack([rows, np.zeros(rows.shape[1])])[index], age_inputs(age_ms))


def _compressed(steps_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.arcsinh(steps_deg / 0.2), np.log(np.linalg.norm(steps_deg, axis=-1) + 0.03)


def _side_by_side(*columns: np.ndarray) -> np.ndarray:
    return np.concatenate([column.reshape(len(column), -1) for column in columns], axis=1, dtype=np.float32)
