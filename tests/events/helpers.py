import numpy as np
from hypothesis import strategies as st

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


@st.composite
def recordings(draw):
    """Jittered, noisy gaze in pieces near the length of each minimum duration, some of them lost."""
    interval_ms = 1000 / draw(st.sampled_from([500, 200, 1000, 120, 90, 60, 30, 10]))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    samples = np.ceil(rng.choice([3, 10, 25, 45, 110], 30) / interval_ms * rng.uniform(1, 2, 30)).astype(int)

    def pieces(values, p=None):
        return np.repeat(rng.choice(values, len(samples), p=p), samples)

    count = samples.sum()
    time_ms = (np.arange(count) + rng.uniform(-0.2, 0.2, count)) * interval_ms
    velocity = pieces([0, 0, 0, 0, 0, 40, 150, -150, 100j])
    gaze = np.cumsum(velocity * interval_ms / 1000) + rng.normal(0, 0.02, count)
    valid = pieces([True, False], p=[0.75, 0.25]) & (rng.random(count) > 0.03)
    return make_recording(time_ms, gaze.real, gaze.imag.clip(-60, 60), valid, label=pieces([0, 0, 1, -1]))


def table(events):
    return np.column_stack([getattr(events, name) for name in COLUMNS])


def spans(events):
    """Kind, start, end and known_at of each event."""
    return table(events)[:, [0, 1, 2, 6]].tolist()
