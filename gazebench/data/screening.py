"""Checks that keep empty, frozen, repeated and implausible recordings out of the results."""

from collections import defaultdict

import numpy as np

from gazebench.data.recording import Recording
from gazebench.errors import DataError

# Wide enough for any tracker, and narrow enough that a unit wrong by 1,000 falls outside.
MIN_INTERVAL_MS, MAX_INTERVAL_MS = 0.25, 400.0
DAY_MS = 86_400_000
MIN_MOVING_S, MAX_FIXATION_S = 2, 20
MIN_SACCADE_RATIO = 6  # of large to small moves in 100 ms; noise alone gives 2.8


class Unusable(DataError):
    """The file is understood but holds no gaze. A dataset leaves it out and gives this reason."""


def screen(recording: Recording, may_be_frozen: bool = False) -> Recording:
    """Return `recording` if it holds moving gaze in believable units."""
    yaw, pitch = recording.yaw_deg[recording.valid], recording.pitch_deg[recording.valid]
    if len(yaw) < 2:
        raise Unusable(f"empty: {len(yaw)} of its {len(recording.valid)} samples are valid")
    if not (np.ptp(yaw) or np.ptp(pitch) or may_be_frozen):
        raise Unusable("frozen: the gaze direction never changes")
    if not MIN_INTERVAL_MS <= recording.interval_ms <= MAX_INTERVAL_MS:
        raise DataError(
            f"samples are {recording.interval_ms:.4g} ms apart, and trackers sample every "
            f"{MIN_INTERVAL_MS:g} to {MAX_INTERVAL_MS:g} ms. The time is probably in another unit (for a "
            "table, set time_unit)."
        )
    if (longest_ms := np.abs(np.diff(recording.time_ms)).max()) > DAY_MS:
        raise DataError(
            f"time jumps by {longest_ms / DAY_MS:.3g} days between two samples. A timestamp is damaged, or "
            "the file holds several recordings."
        )
    if (steepest := np.abs(pitch).max()) > 90:
        raise DataError(f"pitch reaches {steepest:.4g} degrees, past straight up. Check the angles' unit.")
    return recording


def refuse_radians(recording: Recording, may_be_one_fixation: bool = False) -> None:
    """Refuse degrees that are all small enough to be radians, unless they can be one fixation."""
    yaw, pitch = recording.yaw_deg[recording.valid], recording.pitch_deg[recording.valid]
    seconds = len(yaw) * recording.interval_ms / 1000
    if seconds < MIN_MOVING_S or np.abs(yaw).max() > np.pi or np.abs(pitch).max() > np.pi / 2:
        return
    if not (np.ptp(yaw) or np.ptp(pitch)):
        return
    if may_be_one_fixation and seconds < MAX_FIXATION_S:
        lag = max(1, round(100 / recording.interval_ms))
        moves = np.hypot(yaw[lag:] - yaw[:-lag], pitch[lag:] - pitch[:-lag])
        if not len(moves) or np.percentile(moves, 90) <= MIN_SACCADE_RATIO * np.percentile(moves, 25):
            return
    raise DataError(
        "gaze never leaves the 3 degrees around straight ahead, so the angles look like radians. Set "
        "angle_unit=rad, or small_angles=true if they are degrees."
    )


def find_copies(recordings: dict[str, Recording]) -> dict[str, str]:
    """Why to leave out each recording that repeats an earlier one, which could land in another split."""
    copies = {}
    alike: dict[tuple[int, bytes], list[Recording]] = defaultdict(list)
    for id, recording in sorted(recordings.items()):
        sparse = np.nan_to_num(recording.yaw_deg[:: len(recording.yaw_deg) // 64 + 1])
        earlier = alike[len(recording.yaw_deg), sparse.tobytes()]
        if original := next((other for other in earlier if _same_gaze(other, recording)), None):
            copies[id] = f"duplicate: the same gaze as {original.id}"
        else:
            earlier.append(recording)
    return copies


def _same_gaze(a: Recording, b: Recording) -> bool:
    return np.array_equal(a.yaw_deg, b.yaw_deg, equal_nan=True) and np.array_equal(
        a.pitch_deg, b.pitch_deg, equal_nan=True
    )
