import numpy as np

from gazebench.data.recording import make_recording

COLUMNS = (
    "kind",
    "start_ms",
    "end_ms",
    "time_ms",
    "yaw_deg",
    "pitch_deg",
    "known_at_ms",
    "segment",
    "sequence",
)


def along_horizon(yaw_deg, interval_ms=20.0, **more):
    """Evenly sampled gaze at pitch 0, where NaN is a lost sample."""
    return make_recording(np.arange(len(yaw_deg)) * interval_ms, yaw_deg, np.zeros(len(yaw_deg)), **more)


def table(events):
    return np.column_stack([getattr(events, name) for name in COLUMNS])


def spans(events):
    """Kind, start, end and known_at of each event."""
    return table(events)[:, [0, 1, 2, 6]].tolist()
