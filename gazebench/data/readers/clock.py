"""Whether a file's timestamps can be those of one recording."""

from itertools import pairwise

import numpy as np
import polars as pl

from gazebench.errors import DataError

MIN_DISTINCT_TIMES = 0.4  # one row for each eye makes 0.5
RESTART_ROWS = 10
MAX_TICKS = 2.0**64


def check_clock(rows: pl.DataFrame, time_column: str) -> None:
    """Refuse timestamps, in file order, that sorting and dropping repeats would turn into wrong gaze."""
    time = rows[time_column].to_numpy()
    if len(time) and np.abs(time).max() > MAX_TICKS:
        raise DataError(f"{time_column} reaches {np.abs(time).max():.3g}, which no clock does")
    if (time[1:] > time[:-1]).all():
        return
    # Rows written twice are harmless: some loggers repeat their last second.
    time = rows.unique(maintain_order=True)[time_column].to_numpy()
    edges = np.concatenate([[0], np.flatnonzero(time[1:] < time[:-1]) + 1, [len(time)]])
    runs = [(edges[i], time[edges[i] : edges[i + 1]]) for i in np.flatnonzero(np.diff(edges) >= RESTART_ROWS)]
    runs.sort(key=lambda run: run[1][0])
    # A stray row is harmless. Two long stretches that cover the same time are two recordings.
    for (row_a, a), (row_b, b) in pairwise(runs):
        if min(np.sum((a >= b[0]) & (a <= b[-1])), np.sum(b <= a[-1])) >= RESTART_ROWS:
            raise DataError(
                f"time starts again at sample {max(row_a, row_b) + 1}, so the file seems to hold several "
                "recordings. Save each as its own file."
            )
    distinct = np.count_nonzero(np.diff(np.sort(time))) + 1
    if distinct < MIN_DISTINCT_TIMES * len(time):
        raise DataError(
            f"{len(time)} rows share {distinct} timestamps. The times were rounded, as spreadsheets do to "
            "long numbers, or the file holds several recordings."
        )
