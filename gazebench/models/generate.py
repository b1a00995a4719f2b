"""New gaze, from a live model that feeds on its own forecasts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.recording import Recording, make_recording
from gazebench.errors import ConfigError
from gazebench.models.live import ForecastingLive

MAX_SECONDS = 3600
WARM_UP_MS = 2000.0  # generated and dropped, so that a trace does not always begin at the centre
# A head that feeds on its own draws settles into calmer gaze than it learnt. Chosen on validation people.
TEMPERATURE = 1.05
LONGEST_BLINK_MS, LENGTHS_KEPT = 500.0, 20


class Blinks(NamedTuple):
    """Short gaps. They cut fixations in two, so gaze without them has fewer and longer ones."""

    per_s: float = 0.0  # of tracked gaze
    lengths_ms: Sequence[float] = ()  # equally likely, from the sample before to the one after

    @classmethod
    def of(cls, recordings: Sequence[Recording]) -> Blinks:
        gaps_ms, tracked_s = [], 0.0
        for recording in recordings:
            trace = recording.trace()
            steps_ms = np.diff(trace.time_ms)
            gaps_ms += steps_ms[(np.diff(trace.segment) > 0) & (steps_ms <= LONGEST_BLINK_MS)].tolist()
            tracked_s += len(trace.time_ms) * recording.interval_ms / 1000
        if not gaps_ms:
            return cls()
        shares = (np.arange(LENGTHS_KEPT) + 0.5) / LENGTHS_KEPT
        return cls(len(gaps_ms) / tracked_s, np.quantile(gaps_ms, shares).tolist())


def roll_forward(
    live: ForecastingLive, step_ms: float, start_deg: ArrayLike, blinks: Blinks, seconds: float, seed: int
) -> Recording:
    """Each sample is drawn from the forecast for it. The eye moves on behind a blink."""
    if not 0 < seconds <= MAX_SECONDS:
        raise ConfigError(f"seconds must be above 0 and at most {MAX_SECONDS}, not {seconds}.")
    rng, position = np.random.default_rng(seed), np.asarray(start_deg, float)
    skipped, kept = round(WARM_UP_MS / step_ms), max(2, math.ceil(1000 * seconds / step_ms))
    path = np.empty((skipped + kept, 2))
    for step in range(len(path)):
        live.push(step * step_ms, *position)
        ahead = live.next_sample()
        ahead = replace(ahead, scales_deg=TEMPERATURE * ahead.scales_deg)
        path[step] = position = ahead.sample(1, rng)[0, 0].clip(-90, 90)
    valid = np.ones(kept, bool)
    for last_seen in np.flatnonzero(rng.random(kept) < blinks.per_s * step_ms / 1000):
        valid[last_seen + 1 : last_seen + round(rng.choice(blinks.lengths_ms) / step_ms)] = False
    yaw_deg, pitch_deg = path[skipped:].T
    return make_recording(step_ms * np.arange(kept), yaw_deg, pitch_deg, valid, id="generated")
