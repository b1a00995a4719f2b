"""Velocity-threshold identification (I-VT)."""

from typing import Literal, Self

import numpy as np
from pydantic import Field

from gazebench.data.recording import FIXATION, SACCADE, SLACK_MS, UNLABELLED, Recording, Trace
from gazebench.events.core import (
    EventInterface,
    Events,
    events_from_runs,
    run_ends,
    run_starts,
    seen_at_ms,
    segment_bounds,
)
from gazebench.events.threshold import RunningThreshold, whole_threshold
from gazebench.events.velocity import smooth_velocity, step_speed


class IVT(EventInterface):
    """Samples faster than a threshold are saccades, and the rest fixations."""

    threshold_deg_s: float | None = Field(None, gt=0)  # None adapts to the speeds
    adapt_to: Literal["recording", "past"] = "recording"  # all of them, as the paper does, or those so far
    min_threshold_deg_s: float = Field(20, ge=0)
    mad_factor: float = Field(3, ge=0)

    # At a shorter median interval single steps are mostly noise, and the settings below take effect.
    high_rate_below_ms: float = Field(12, ge=0)
    smoothing_ms: float = Field(16, ge=0, le=200)
    min_saccade_ms: float = Field(10, ge=0)
    min_fixation_ms: float = Field(40, ge=0)
    peak_factor: float = Field(1.5, ge=1)
    max_turn_deg: float = Field(45, gt=0, le=180)

    def causal(self) -> Self:
        return self.model_copy(update={"adapt_to": "past"}) if self._looks_ahead else self

    @property
    def _looks_ahead(self) -> bool:
        return self.threshold_deg_s is None and self.adapt_to == "recording"

    def detect(self, recording: Recording) -> Events:
        trace = recording.trace()
        if 0 < recording.interval_ms < self.high_rate_below_ms - SLACK_MS:
            side = max(1, round(self.smoothing_ms / 2 / recording.interval_ms))
            speed, heading_deg = smooth_velocity(trace, side)
            thresholds, last_threshold = self._thresholds(speed)
            starts, kind, needed = self._high_rate_runs(trace, speed, heading_deg, thresholds, side)
        else:
            speed = step_speed(trace)
            thresholds, last_threshold = self._thresholds(speed)
            fast = speed > thresholds
            starts = run_starts(trace, fast)
            kind, needed = np.where(fast[starts], SACCADE, FIXATION), run_ends(trace, starts) + 1
        known_at_ms = seen_at_ms(recording, trace, needed, trace.segment[starts])
        if self._looks_ahead:
            known_at_ms = np.maximum(known_at_ms, trace.time_ms[-1:] + recording.gap_ms)
        return events_from_runs(
            recording,
            trace,
            starts,
            kind,
            known_at_ms=known_at_ms,
            threshold_deg_s=last_threshold,
            interface=self,
        )

    def _thresholds(self, speed_deg_s: np.ndarray) -> tuple[np.ndarray, float]:
        """The threshold for each speed, and the one that holds at the end."""
        if self.threshold_deg_s is None and self.adapt_to == "past":
            running = RunningThreshold(self.mad_factor, self.min_threshold_deg_s)
            return running.push(speed_deg_s), running.value_deg_s
        fixed = self.threshold_deg_s or whole_threshold(
            speed_deg_s, self.mad_factor, self.min_threshold_deg_s
        )
        return np.full(len(speed_deg_s), fixed), fixed

    def _high_rate_runs(
        self, trace: Trace, speed: np.ndarray, heading_deg: np.ndarray, threshold: np.ndarray, side: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first sample of each run, its kind, and the last sample that is needed to know it."""
        saccade, confirmed = self._saccades(trace, speed, heading_deg, threshold)
        starts = run_starts(trace, saccade)
        ends = run_ends(trace, starts)
        kind = np.where(saccade[starts], SACCADE, FIXATION)

        # A fixation is over once the next saccade is confirmed; a saccade, at the next sample's speed.
        next_confirmed = np.append(confirmed, len(saccade))[np.searchsorted(confirmed, ends, side="right")]
        needed = np.where(kind == SACCADE, ends + 1, next_confirmed) + side - 1

        # The eyelid moves the signal fast around a blink. So a saccade needs a whole fixation on each side
        # within its segment, and is otherwise left out together with the stub between it and the gap.
        time_ms = trace.time_ms
        first, last = (bound[starts] for bound in segment_bounds(trace))
        lasted = np.searchsorted(time_ms, time_ms[ends] + self._min_fixation_ms)
        opens = (kind == SACCADE) & (time_ms[starts - 1] - time_ms[first] < self._min_fixation_ms)
        closes = (kind == SACCADE) & (lasted > last)
        needed = np.where(kind == SACCADE, np.maximum(needed, lasted), needed)
        kind[opens | closes | np.roll(opens, -1) | np.roll(closes & (ends < last), 1)] = UNLABELLED

        return starts, kind, needed

    def _saccades(
        self, trace: Trace, speed_deg_s: np.ndarray, heading_deg: np.ndarray, threshold_deg_s: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A mask of saccade samples, and the samples by which a run has been long and fast enough for one."""
        fast = speed_deg_s > threshold_deg_s
        # The eye wobbles as it lands, often without slowing to the threshold, but it does change direction.
        turned = np.abs((np.diff(heading_deg) + 180) % 360 - 180) > self.max_turn_deg
        fast[1:] &= ~(fast[:-1] & turned)

        starts = run_starts(trace, fast)
        ends = run_ends(trace, starts)
        run = np.repeat(np.arange(len(starts)), ends - starts + 1)
        onset_ms = trace.time_ms[starts - 1]  # the run's first step begins at the sample before it
        peaks = np.where(speed_deg_s > self.peak_factor * threshold_deg_s, run, -1)
        long_enough = trace.time_ms - onset_ms[run] >= self.min_saccade_ms - SLACK_MS
        confirmed = fast & long_enough & (np.maximum.accumulate(peaks) == run)

        # What follows such a run too soon is its wobble, and belongs to the fixation.
        accepted = confirmed[ends]
        runs = np.flatnonzero(accepted)
        earlier, later = ends[runs[:-1]], runs[1:]
        too_soon = onset_ms[later] - trace.time_ms[earlier] < self._min_fixation_ms
        accepted[later[too_soon & (trace.segment[earlier] == trace.segment[ends[later]])]] = False
        return accepted[run], np.flatnonzero(confirmed)

    @property
    def _min_fixation_ms(self) -> float:
        return self.min_fixation_ms - SLACK_MS
