"""A table's timestamps, and whether they can be those of one recording."""

import re
from itertools import pairwise

import numpy as np
import polars as pl

from gazebench.data.readers.cells import LINE, ROW, as_array, refuse_first
from gazebench.errors import DataError

NS_PER_TICK = {"s": 10**9, "ms": 10**6, "us": 1000, "100ns": 100, "ns": 1}
MIN_DISTINCT_TIMES = 0.4  # one row for each eye makes 0.5
RESTART_ROWS = 10
MAX_TICKS = 2.0**64


def parse_dates(cells: pl.DataFrame, name: str, time_format: str) -> pl.Series:
    """By a format of `strptime`, in which the date may be left out."""
    text = cells[name].cast(pl.String).str.strip_chars()
    # To polars a bare %f counts nanoseconds, and only %.f is a fraction.
    fraction = (
        text.str.replace(r"(\d\d)[,:](\d+)$", "${1}.${2}") if re.search("[,:]%f$", time_format) else text
    )
    pattern = re.sub("[.,:]?%f", "%.f", time_format)
    parse = fraction.str.to_datetime if re.search("%[deFDj+]", pattern) else fraction.str.to_time
    try:
        dates = parse(pattern, strict=False)
    except pl.exceptions.PolarsError:
        raise DataError(f"time_format {time_format!r} is not a format of dates or times of day") from None
    refuse_first(
        cells, dates.is_null() & (text != ""), name, f"That does not fit time_format {time_format!r}."
    )
    return dates


def ticks(time: pl.Series, unit: str) -> tuple[np.ndarray, int]:
    """The times as numbers, and the nanoseconds in one. Dates and durations know their own unit."""
    if time.dtype.is_temporal():
        unit = getattr(time.dtype, "time_unit", "ns")
    return as_array(time), NS_PER_TICK[unit]


def starts_again(rows: pl.DataFrame, time_column: str) -> int | None:
    """The row at which the clock is set back, if it is. Rows written twice and stray rows do not count."""
    time = as_array(rows[time_column])
    late, early = time < np.maximum.accumulate(time), time > np.minimum.accumulate(time[::-1])[::-1]
    if min(late.sum(), early.sum()) < RESTART_ROWS:
        return None
    time = as_array(rows.drop(LINE, ROW, strict=False).unique(maintain_order=True)[time_column])
    edges = np.concatenate([[0], np.flatnonzero(time[1:] < time[:-1]) + 1, [len(time)]])
    runs = [(edges[i], time[edges[i] : edges[i + 1]]) for i in np.flatnonzero(np.diff(edges) >= RESTART_ROWS)]
    for (row_a, a), (row_b, b) in pairwise(sorted(runs, key=lambda run: run[1][0])):
        overlap = min(np.sum((a >= b[0]) & (a <= b[-1])), np.sum(b <= a[-1])) >= RESTART_ROWS
        # Stretches that are merely out of order join up when sorted.
        fallen = row_b < row_a and (b[0] - a[-1]) / 10 > np.ptp(a) + np.ptp(b)
        if overlap or fallen:
            return int(max(row_a, row_b))
    return None


def check_clock(
    rows: pl.DataFrame, time_column: str, remedy: str = "Save each as its own file."
) -> pl.DataFrame:
    """`rows`, unless sorting them by time and dropping repeats would give wrong gaze."""
    time = as_array(rows[time_column])
    if len(time) and np.abs(time).max() > MAX_TICKS:
        raise DataError(f"{time_column} reaches {np.abs(time).max():.3g}, which no clock does")
    if (time[1:] > time[:-1]).all():
        return rows
    if row := starts_again(rows, time_column):
        raise DataError(f"time starts again at sample {row + 1}, as if it held several recordings. {remedy}")
    most = (distinct := rows[time_column].n_unique()) / MIN_DISTINCT_TIMES
    if len(rows) > most and (count := rows.drop(LINE, ROW, strict=False).n_unique()) > most:
        raise DataError(
            f"{count} rows share {distinct} timestamps. The times were rounded, as spreadsheets do to long "
            f"numbers, or it holds several recordings. {remedy}"
        )
    return rows
