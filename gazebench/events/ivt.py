"""Velocity-threshold identification (I-VT)."""

import numpy as np
from pydantic import Field

from gazebench.data.geometry import great_circle_deg
from gazebench.data.recording import Recording
from gazebench.events.core import EventInterface, Events, events_from_runs, run_starts

MAD_TO_SIGMA = 1.4826


class IVT(EventInterface):
    threshold_deg_s: float | None = Field(None, gt=0)  # None adapts to each recording
    min_threshold_deg_s: float = Field(20, ge=0)
    mad_factor: float = Field(3, ge=0)

    def detect(self, recording: Recording) -> Events:
        trace = recording.trace()
        yaw, pitch = trace.yaw_deg, trace.pitch_deg
        speed = great_circle_deg(yaw[:-1], pitch[:-1], yaw[1:], pitch[1:]) / np.diff(trace.time_ms) * 1000
        inside = trace.segment[1:] == trace.segment[:-1]
        threshold = self.threshold_deg_s or self._adaptive_threshold(speed[inside])
        saccade = np.zeros(len(yaw), np.int8)
        saccade[1:] = inside & (speed > threshold)
        starts = run_starts(trace, saccade)
        return events_from_runs(recording, trace, starts, saccade[starts], threshold_deg_s=threshold)

    def _adaptive_threshold(self, speed_deg_s: np.ndarray) -> float:
        if not len(speed_deg_s):
            return self.min_threshold_deg_s
        median = np.median(speed_deg_s)
        sigma = MAD_TO_SIGMA * np.median(np.abs(speed_deg_s - median))
        return max(self.min_threshold_deg_s, float(median + self.mad_factor * sigma))
