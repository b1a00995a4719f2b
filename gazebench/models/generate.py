"""New gaze, from a live model that feeds on its own forecasts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.recording import Recording, make_recording
from gazebench.errors import ConfigError
from gazebench.models.live import ForecastingLive

MAX_SECONDS = 3600
WARM_UP_MS = 2000.0  # generated and dropped, so that a trace does not always begin at the centre


def roll_forward(
    live: ForecastingLive, step_ms: float, start_deg: ArrayLike, seconds: float, seed: int
) -> Recording:
    """Each sample is drawn from the forecast for it."""
    if not 0 < seconds <= MAX_SECONDS:
        raise ConfigError(f"seconds must be above 0 and at most {MAX_SECONDS}, not {seconds}.")
    rng, position = np.random.default_rng(seed), np.asarray(start_deg, float)
    skipped, kept = round(WARM_UP_MS / step_ms), max(2, math.ceil(1000 * seconds / step_ms))
    path = np.empty((skipped + kept, 2))
    for step in range(len(path)):
        live.push(step * step_ms, *position)
        path[step] = position = live.next_sample().sample(1, rng)[0, 0].clip(-90, 90)
    return make_recording(step_ms * np.arange(kept), *path[skipped:].T, id="generated")
