"""Events that follow a clock, not fixations and saccades."""

import numpy as np
from pydantic import Field

from gazebench.data.recording import FIXATION, SLACK_MS, Recording, Trace
from gazebench.events.core import EventInterface, Events, events_from_runs, run_starts


class Clocked(EventInterface):
    """Events whose first samples are the first after a tick."""

    def detect(self, recording: Recording) -> Events:
        return self.detect_in(recording, recording.trace())

    def detect_in(self, recording: Recording, trace: Trace) -> Events:
        raise NotImplementedError

    def tick_of[Times: (np.ndarray, float)](self, time_ms: Times) -> Times:
        raise NotImplementedError


class FrameSpan(Clocked):
    """One fixation-typed event per video frame; each segment is a sequence."""

    fps: float = Field(24, gt=0, le=2000)  # for recordings without frame numbers

    def detect_in(self, recording: Recording, trace: Trace) -> Events:
        frame = self.tick_of(trace.time_ms) if recording.frame is None else recording.frame[trace.row]
        starts = run_starts(trace, frame)
        kind = np.full(len(starts), FIXATION)
        return events_from_runs(recording, trace, starts, kind, sequence_per_segment=True, interface=self)

    def tick_of[Times: (np.ndarray, float)](self, time_ms: Times) -> Times:
        return ticks(time_ms, 1000 / self.fps)


class Tick(Clocked):
    """One fixation-typed event at the first valid sample after each tick, known without delay."""

    period_ms: float = Field(30, gt=0)

    def detect_in(self, recording: Recording, trace: Trace) -> Events:
        chosen = self._choose(trace)
        time_ms = trace.time_ms[chosen]
        return Events(
            recording=recording,
            kind=np.full(len(chosen), FIXATION, np.int8),
            start_ms=time_ms,
            end_ms=time_ms,
            time_ms=time_ms,
            yaw_deg=trace.yaw_deg[chosen],
            pitch_deg=trace.pitch_deg[chosen],
            known_at_ms=time_ms,
            segment=trace.segment[chosen].astype(np.int32),
            sequence=np.zeros(len(chosen), np.int32),
            interface=self,
        )

    def tick_of[Times: (np.ndarray, float)](self, time_ms: Times) -> Times:
        return ticks(time_ms, self.period_ms)

    def is_far_enough(self, moved_deg: float) -> bool:
        """Whether a tick is an event, when gaze is so far from the last one."""
        return True

    def _choose(self, trace: Trace) -> np.ndarray:
        return run_starts(trace, self.tick_of(trace.time_ms))


class Moved(Tick):
    """The ticks that open a segment, or at which gaze is over `move_deg` from the last event."""

    move_deg: float = Field(2.7, gt=0)

    def is_far_enough(self, moved_deg: float) -> bool:
        return moved_deg > self.move_deg + 1e-9

    def _choose(self, trace: Trace) -> np.ndarray:
        candidates = super()._choose(trace)
        positions = (trace.yaw_deg[candidates] + 1j * trace.pitch_deg[candidates]).tolist()
        chosen, last_position, last_segment, is_far = [], 0j, -1, self.is_far_enough
        # A loop, since each event depends on where the last one was.
        for index, segment in enumerate(trace.segment[candidates].tolist()):
            if segment != last_segment or is_far(abs(positions[index] - last_position)):
                chosen.append(index)
                last_position, last_segment = positions[index], segment
        return candidates[chosen]


def ticks[Times: (np.ndarray, float)](time_ms: Times, period_ms: float) -> Times:
    return np.floor((time_ms + SLACK_MS) / period_ms)
