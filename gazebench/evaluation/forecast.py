"""Forecast queries, and what the head may see at each. Nothing here reads past a query's time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazebench.data.recording import SLACK_MS, Recording
from gazebench.events.clocked import ticks
from gazebench.tokenizers import Tokens

TICK_MS = 200.0
CELL_DEG = 0.1
MAX_QUERIES = 150_000  # per split; more are thinned to a fixed random sample
BLOCK_MS = 10_000.0  # queries this close are resampled together

# The raw-sample reference tries each set of times before the query, and keeps the best on validation.
RAW_LAGS_MS = (
    (0, 30, 100, 200, 400, 800, 2000),
    (0, 12, 30, 65, 100, 200, 300, 600, 1200, 2000),
    (0, 12, 30, 60, 95, 130, 165, 200, 260, 330, 400, 500, 700, 1000, 1400, 2000),
)


class Queries(NamedTuple):
    recording: np.ndarray  # sorted
    time_ms: np.ndarray
    cells: np.ndarray  # (n, 2): the displacement over the horizon, in whole cells

    def times_by_recording(self, recordings: int) -> list[np.ndarray]:
        return np.split(self.time_ms, np.searchsorted(self.recording, np.arange(1, recordings)))


def make_queries(recordings: Sequence[Recording], horizon_ms: float) -> Queries:
    parts = []
    for number, recording in enumerate(recordings):
        trace = recording.trace()
        time = trace.time_ms
        first = np.flatnonzero(np.diff(ticks(time, TICK_MS), prepend=-1))
        segment_end = trace.segment_end_ms()
        first = first[time[first] + horizon_ms <= segment_end[trace.segment[first]] + SLACK_MS]
        moved = [
            np.interp(time[first] + horizon_ms, time, angle) - angle[first]
            for angle in (trace.yaw_deg, trace.pitch_deg)
        ]
        parts.append((np.full(len(first), number), time[first], np.rint(np.stack(moved, axis=1) / CELL_DEG)))
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    count = len(columns[0])
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, MAX_QUERIES), replace=False))
    return Queries(*(column[rows] for column in columns))


def last_known(recordings: Sequence[Tokens], queries: Queries) -> tuple[np.ndarray, np.ndarray]:
    """Each query's last known token, counted through all the recordings, and its age; or -1 and NaN.

    Age runs from the token's event, so it includes the wait until the token was known.
    """
    index, age_ms = [], []
    offset = 0
    for tokens, times in zip(recordings, queries.times_by_recording(len(recordings)), strict=True):
        last = tokens.count_known(times, "recording") - 1
        index.append(np.where(last >= 0, last + offset, -1))
        age_ms.append(times - np.append(tokens.time_ms, np.nan)[last])
        offset += len(tokens)
    return np.concatenate(index), np.concatenate(age_ms)


def age_inputs(age_ms: np.ndarray) -> np.ndarray:
    """Age on two scales, capped so that one stale token is no outlier, and whether there is a token."""
    age = np.minimum(np.nan_to_num(age_ms), 5000)
    return np.stack([np.log1p(age / 30), np.minimum(age, 500) / 250, np.isnan(age_ms)], axis=1)


def raw_inputs(recordings: Sequence[Recording], queries: Queries, lags_ms: Sequence[float]) -> np.ndarray:
    """The last valid sample at each lag, as compressed steps and offsets, and the present position."""
    parts = []
    for recording, times in zip(recordings, queries.times_by_recording(len(recordings)), strict=True):
        if not len(times):
            continue
        trace = recording.trace()
        sample = np.maximum(np.searchsorted(trace.time_ms, times[:, None] - lags_ms + SLACK_MS) - 1, 0)
        position = np.stack([trace.yaw_deg[sample], trace.pitch_deg[sample]], axis=-1)
        steps, offsets = -np.diff(position, axis=1), position[:, :1] - position[:, 1:]
        columns = [
            np.arcsinh(steps / 0.2),
            np.log(np.linalg.norm(steps, axis=-1) + 0.03),
            np.arcsinh(offsets / 2),
            np.arcsinh(offsets.mean(axis=1) / 2),
            trace.segment[sample[:, 1:]] != trace.segment[sample[:, :1]],
            (position[:, 0] + 180) % 360 - 180,
        ]
        parts.append(
            np.concatenate([one.reshape(len(times), -1) for one in columns], axis=1, dtype=np.float32)
        )
    return np.concatenate(parts)
