"""Simulated wearers and trackers, which change gaze as another person or device would."""

from typing import NamedTuple

import numpy as np

from gazebench.data.recording import GAP_INTERVALS
from gazebench.events.clocked import ticks
from gazebench.models.encoder.behaviours import Draws
from gazebench.models.encoder.inputs import REST_DEG, Samples

SLOW_INTERVALS_MS = (100, 100, 200 / 3, 50)


class Change(NamedTuple):
    """Of the size, tilt and centre of gaze."""

    factor: complex
    offset_deg: complex

    @classmethod
    def draw(cls, draws: Draws, log_scale: float, tilt_rad: float, offset_deg: float) -> Change:
        """With these standard deviations."""
        turn, offset = draws.points(2)
        return cls(np.exp(log_scale * turn.real + 1j * tilt_rad * turn.imag), offset_deg * offset)

    def __call__(self, gaze_deg: np.ndarray) -> np.ndarray:
        return (gaze_deg - REST_DEG) * self.factor + REST_DEG + self.offset_deg


class Wearer(NamedTuple):
    """Makes a new person of a recorded one. Both stretches of a pair share it, so the encoder keeps it."""

    slowness: float
    mirrored: bool
    change: Change

    @classmethod
    def draw(cls, draws: Draws) -> Wearer:
        return cls(draws.rng.lognormal(0, 0.1), draws.chance(0.3), Change.draw(draws, 0.2, 0.1, 4))

    def stretch(self, samples: Samples, start_ms: float, length_ms: float) -> Samples:
        """From the last sample by `start_ms`, and timed from it."""
        first = samples.time_ms.searchsorted(start_ms, "right") - 1
        zero_ms = samples.time_ms[first]
        rows = slice(first, samples.time_ms.searchsorted(zero_ms + length_ms / self.slowness))
        gaze_deg = samples.gaze_deg[rows]
        gaze_deg = gaze_deg - 360 * round(gaze_deg[0].real / 360)
        return Samples(
            (samples.time_ms[rows] - zero_ms) * self.slowness,
            self.change(-gaze_deg.conj() if self.mirrored else gaze_deg),
            samples.gap_ms * self.slowness,
        )


def retracked(samples: Samples, draws: Draws) -> Samples:
    """As some other tracker would record it. Each stretch has its own, so the encoder learns to ignore it.

    Calibration changes only by a few degrees: where people look tells much about what they do.
    """
    time_ms, gaze_deg, gap_ms = samples
    gaze_deg = Change.draw(draws, 0.1, 0.05, 5)(gaze_deg)
    kept = np.ones(len(time_ms), bool)
    if draws.chance(0.25):
        interval_ms = SLOW_INTERVALS_MS[draws.rng.integers(len(SLOW_INTERVALS_MS))]
        kept = np.diff(ticks(time_ms, interval_ms), prepend=-1) > 0
        gap_ms = max(gap_ms, GAP_INTERVALS * interval_ms)
    elif draws.chance(0.3):  # a tracker that filters
        gaze_deg[1:] -= draws.rng.uniform(0.2, 0.5) * np.diff(gaze_deg)
    if draws.chance(0.6):
        gaze_deg += draws.size(0.03, 0.7) * draws.points(len(time_ms))
    if draws.chance(0.4):
        kept &= ~draws.blinks(time_ms, int(draws.rng.integers(1, 5)))
    if draws.chance(0.3):  # a tracker that bridges its losses without saying so
        gap_ms = np.inf
    return Samples(time_ms[kept], gaze_deg[kept], gap_ms)
