"""Velocity-threshold identification (I-VT)."""

from dataclasses import replace
from typing import Literal, NamedTuple, Self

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


class Speeds(NamedTuple):
    """One value for each sample of a trace."""

    deg_s: np.ndarray
    heading_deg: np.ndarray
    threshold_deg_s: np.ndarray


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
        speed, heading_deg = self.velocity(trace, recording.interval_ms)
        if running := self.running_threshold():
            threshold, last_threshold = running.push(speed), running.value_deg_s
        else:
            last_threshold = self.threshold_deg_s or whole_threshold(
                speed, self.mad_factor, self.min_threshold_deg_s
            )
            threshold = np.full(len(speed), last_threshold)
        events = self.detect_in(recording, trace, Speeds(speed, heading_deg, threshold))
        known_at_ms = events.known_at_ms
        if self._looks_ahead:
            known_at_ms = np.maximum(known_at_ms, trace.time_ms[-1:] + recording.gap_ms)
        return replace(events, known_at_ms=known_at_ms, threshold_deg_s=last_threshold)

    def is_high_rate(self, interval_ms: float) -> bool:
        return 0 < interval_ms < self.high_rate_below_ms - SLACK_MS

    def side(self, interval_ms: float) -> int:
        """A sample's speed rests on this many samples before it, and as many from it on."""
        return max(1, round(self.smoothing_ms / 2 / interval_ms)) if self.is_high_rate(interval_ms) else 1

    def velocity(self, trace: Trace, interval_ms: float) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's speed, and its heading, which only the high-rate rules need."""
        if self.is_high_rate(interval_ms):
            return smooth_velocity(trace, self.side(interval_ms))
        return step_speed(trace), np.zeros(len(trace.time_ms))

    def running_threshold(self) -> RunningThreshold | None:
        """A new one, if the threshold adapts to the past."""
        if self.threshold_deg_s is None and self.adapt_to == "past":
            return RunningThreshold(self.mad_factor, self.min_threshold_deg_s)
        return None

    def detect_in(self, recording: Recording, trace: Trace, speeds: Speeds) -> Events:
        if self.is_high_rate(recording.interval_ms):
            starts, kind, needed = self._high_rate_runs(trace, speeds, self.side(recording.interval_ms))
        else:
            fast = speeds.deg_s > speeds.threshold_deg_s
            starts = run_starts(trace, fast)
            kind, needed = np.where(fast[starts], SACCADE, FIXATION), run_ends(trace, starts) + 1
        known_at_ms = seen_at_ms(recording, trace, needed, trace.segment[starts])
        return events_from_runs(recording, trace, starts, kind, known_at_ms=known_at_ms, interface=self)

    def _high_rate_runs(
        self, trace: Trace, speeds: Speeds, side: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first sample of each run, its kind, and the last sample that is needed to know it."""
        saccade, confirmed = self.saccades(trace, speeds)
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

    def saccades(self, trace: Trace, speeds: Speeds) -> tuple[np.ndarray, np.ndarray]:
        """A mask of saccade samples, and the samples by which a run has been long and fast enough for one."""
        speed_deg_s, heading_deg, threshold_deg_s = speeds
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
