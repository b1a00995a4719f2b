"""What the learned tokenizer reads of the gaze up to an event, and what its decoder has to give back.

Gaze is yaw + i pitch. It is read at fixed lags, so that the tracker's rate does not matter.
"""

import numpy as np

from gazebench.events import Events

LAGS_MS = np.array([0, 100 / 6, 100 / 3, 200 / 3, 200, 400, 800, 1600, 3200])
AHEAD_MS = np.array([0, 50, 250])  # a token is 50 ms old on average when someone forecasts from it
STEP_SCALE_DEG, POSITION_SCALE_DEG, LONGEST_PAUSE_MS = 0.3, 10.0, 500.0

# How much the error of each input counts, in the order of `read`. A move has two directions and a size.
# Where the eyes point tells more about a person than about what they do, so it counts for little.
INPUT_WEIGHTS = np.concatenate(
    [
        [1.0, 1.0, 1.3],  # the step since the event before
        [0.6, 0.9],  # yaw and pitch
        [0.9, 0.7],  # whether a gap has just ended, and the time since the event before
        [0.5, 0.5, 0.7],  # the move over 33 ms
        [1.1, 1.1, 0.3],  # over 400 ms
        [0.7, 0.7, 0.3],  # over 800 ms
        [0.25, 0.25, 0.8],  # from where gaze has lately been
        np.zeros(9),  # three more moves, which help to tell what comes next
    ]
)
AHEAD_WEIGHTS = np.full(6, 0.6)
INPUTS = len(INPUT_WEIGHTS)
STEP, POSITION = slice(0, 2), slice(3, 5)  # columns


def read(events: Events) -> np.ndarray:
    """Shape (events, INPUTS), from each event's own segment up to its end."""
    gaze = _gaze_at(events, -LAGS_MS)
    now, step = gaze[0], np.diff(events.yaw_deg + 1j * events.pitch_deg, prepend=0)
    opens = np.diff(events.segment, prepend=-1) != 0
    pause_ms = np.minimum(np.diff(events.end_ms, prepend=-np.inf), LONGEST_PAUSE_MS)
    columns = [
        *_compressed(np.where(opens, 0, step), STEP_SCALE_DEG),
        ((events.yaw_deg + 180) % 360 - 180) / POSITION_SCALE_DEG,
        events.pitch_deg / POSITION_SCALE_DEG,
        opens,
        np.log(pause_ms / LONGEST_PAUSE_MS + 0.02),
        *_compressed(now - gaze[2], 0.2),
        *_compressed(now - gaze[5], 1.0),
        *_compressed(now - gaze[6], 1.0),
        *_compressed(now - gaze[5:].mean(axis=0), 2.0),
        *_compressed(now - gaze[1], 0.2),
        *_compressed(gaze[2] - gaze[3], 0.2),
        *_compressed(now - gaze[4], 0.5),
    ]
    return np.stack(columns, axis=1)


def read_ahead(events: Events) -> np.ndarray:
    """Where gaze goes after each event. Only training reads this, as a target."""
    now, soon, later = _gaze_at(events, AHEAD_MS)
    return np.stack([*_compressed(later - now, 1.0), *_compressed(later - soon, 1.0)], axis=1)


def step_deg(inputs: np.ndarray) -> np.ndarray:
    """The step that `read` compressed, shape (n, 2)."""
    length = np.linalg.norm(inputs[:, STEP], axis=1, keepdims=True) + 1e-9
    return inputs[:, STEP] / length * STEP_SCALE_DEG * np.expm1(length)


def _gaze_at(events: Events, offsets_ms: np.ndarray) -> np.ndarray:
    """Shape (offsets, events). Beyond either end of an event's segment, gaze stands still."""
    trace = events.recording.trace()
    first = trace.segment.searchsorted(events.segment)
    last = trace.segment.searchsorted(events.segment, side="right") - 1
    times_ms = (events.end_ms + offsets_ms[:, None]).clip(trace.time_ms[first], trace.time_ms[last])
    return np.interp(times_ms, trace.time_ms, trace.yaw_deg + 1j * trace.pitch_deg)


def _compressed(moves_deg: np.ndarray, scale_deg: float) -> list[np.ndarray]:
    size = np.abs(moves_deg) + 1e-9
    shrunk = moves_deg * (np.log1p(size / scale_deg) / size)
    return [shrunk.real, shrunk.imag, np.log(size / scale_deg + 0.15)]
