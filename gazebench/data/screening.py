"""Checks that keep empty, frozen, repeated and implausible recordings out of the results."""

from collections import defaultdict

import numpy as np

from gazebench.data.recording import Recording
from gazebench.errors import DataError

# Wide enough for any tracker, and narrow enough that a unit wrong by 1,000 falls outside.
MIN_INTERVAL_MS, MAX_INTERVAL_MS = 0.25, 400.0
DAY_MS = 86_400_000


class Unusable(DataError):
    """The file is understood but holds no gaze. A dataset leaves it out and gives this reason."""


def screen(recording: Recording) -> Recording:
    """Return `recording` if it holds moving gaze in believable units."""
    yaw, pitch = recording.yaw_deg[recording.valid], recording.pitch_deg[recording.valid]
    if len(yaw) < 2:
        raise Unusable(f"empty: {len(yaw)} of its {len(recording.valid)} samples are valid")
    if np.ptp(yaw) == 0 and np.ptp(pitch) == 0:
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
