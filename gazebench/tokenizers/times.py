"""Times that a user asks about, such as those of video frames."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.recording import Recording
from gazebench.errors import ConfigError, DataError

Clock = Literal["recording", "device"]

# A video may start before its gaze and end after it, but some of it must be near the gaze.
MAX_OUTSIDE_MS = 5000.0
NEAR_MS = 1000.0


def recording_times(recording: Recording, times_ms: ArrayLike, clock: Clock | None = None) -> np.ndarray:
    """`times_ms` counted from the recording's first sample. Times that miss the recording are refused.

    `clock` says where the times count from, and is needed unless the recording's file starts at 0.
    """
    given_ms, start_ms = np.asarray(times_ms, float), recording.start_ns / 1e6
    clocks = (
        f"The first sample is at {start_ms:.0f} ms on the device's clock. Pass clock='device' for "
        "times on that clock, or clock='recording' for times since the first sample."
    )
    if clock not in ("recording", "device") and (clock or start_ms):
        raise ConfigError(clocks)
    if not np.isfinite(given_ms).all():
        raise DataError("times_ms holds NaN or infinity")
    zero_ms = start_ms if clock == "device" else 0.0
    since_ms, end_ms = given_ms - zero_ms, recording.duration_s * 1000
    outside_ms = np.maximum(-since_ms, since_ms - end_ms)
    if outside_ms.size and (outside_ms.max() > MAX_OUTSIDE_MS or outside_ms.min() > NEAR_MS):
        advice = clocks if start_ms else "Give times in milliseconds since the first sample."
        raise DataError(
            f"times_ms runs from {given_ms.min():.0f} to {given_ms.max():.0f}, but the recording only from "
            f"{zero_ms:.0f} to {zero_ms + end_ms:.0f} ms on the {clock or 'recording'} clock. {advice} "
            "If the clock is right, leave out the times that lie outside the recording."
        )
    return since_ms
