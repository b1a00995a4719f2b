"""The fixations and blinks that Pupil Labs' software lists apart from the gaze."""

from typing import NamedTuple

import numpy as np

from gazebench.data.recording import FIXATION, SACCADE, UNLABELLED


class Intervals(NamedTuple):
    """Starts and ends, on the clock of the gaze."""

    start: np.ndarray
    end: np.ndarray

    def hold(self, time: np.ndarray) -> np.ndarray:
        """Which times lie in an interval, its ends included."""
        begun = np.searchsorted(np.sort(self.start), time, side="right")
        return begun > np.searchsorted(np.sort(self.end), time)


def labels_from(fixations: Intervals | None, time: np.ndarray) -> np.ndarray | None:
    """The vendor's saccades are what lies between two fixations."""
    if fixations is None or not len(fixations.start):
        return None
    covered = (time >= fixations.start.min()) & (time <= fixations.end.max())
    return np.select([fixations.hold(time), covered], [FIXATION, SACCADE], UNLABELLED)
