"""Recordings from data that is already in memory."""

from typing import Any

import numpy as np

from gazebench.data.recording import Recording
from gazebench.data.repeats import without_repeats
from gazebench.errors import DataError
lazy from gazebench.data.readers.table import recording_from_frame

COLUMNS = ("time_ms", "yaw_deg", "pitch_deg")


def as_recording(
    data: Any, *, drop_repeats: bool = True, tracker_hz: float | None = None, **table_settings: Any
) -> Recording:
    """From a pandas or polars frame, a dict of arrays, or an array of time_ms, yaw_deg and pitch_deg columns.

    It takes `id` and the settings of the table reader, and checks units as that does.
    """
    if isinstance(data, Recording):
        return data
    if isinstance(data, np.ndarray) and data.shape[1:] == (len(COLUMNS),):
        data = dict(zip(COLUMNS, data.T, strict=True))
    if not (isinstance(data, dict) or hasattr(data, "columns")):
        raise DataError(
            f"A recording is a frame, a dict of arrays, or an array with the columns {', '.join(COLUMNS)}; "
            f"not this {type(data).__name__}."
        )
    recording = recording_from_frame(data, **table_settings)
    return without_repeats(recording, tracker_hz) if drop_repeats else recording
