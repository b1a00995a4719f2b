"""Faults to plant in healthy recordings."""

import numpy as np

from gazebench.data.recording import Recording, make_recording

# The start of the reason that each must get. A flipped yaw cannot be told from other gaze.
REASONS = {
    "lost": "mostly lost",
    "stretched": "odd clock",
    "noisy": "noisy",
    "frozen": "frozen",
    "yaw_flipped": None,
    "pitch_flipped": "pitch flipped",
    "offset": "offset",
}


def with_fault(recording: Recording, fault: str) -> Recording:
    time_ms, yaw, pitch = recording.time_ms.copy(), recording.yaw_deg.copy(), recording.pitch_deg.copy()
    rng = np.random.default_rng(0)
    if fault == "lost":
        yaw[time_ms % 5000 > 700] = np.nan
    elif fault == "stretched":
        time_ms *= 3
    elif fault == "noisy":
        yaw, pitch = rng.normal([yaw, pitch], 2)
    elif fault == "frozen":
        last = np.flatnonzero(recording.valid[: len(yaw) // 3])[-1]
        yaw[last:], pitch[last:] = yaw[last], pitch[last]
    elif fault == "yaw_flipped":
        yaw *= -1
    elif fault == "pitch_flipped":
        pitch *= -1
    elif fault == "offset":
        yaw += 40
    return make_recording(time_ms, yaw, pitch, id=fault, participant=recording.participant)


def planted(recordings: list[Recording]) -> list[Recording]:
    """The first seven get a fault each, and its name as their id."""
    return [*map(with_fault, recordings, REASONS, strict=False), *recordings[len(REASONS) :]]
