"""What a token measures: two numbers in degrees for each event, right and up."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from gazebench.data.geometry import angles_to_ray
from gazebench.data.recording import SLACK_MS
from gazebench.events import Events
from gazebench.settings import Settings


class Measured(NamedTuple):
    values_deg: np.ndarray  # (events, 2); NaN where there is no target
    known_at_ms: np.ndarray  # when each value, or its absence, is settled


class Feature(Settings):
    """Subclass this, or `Motion`, for a new feature."""

    span_deg: ClassVar[tuple[float, float]] = (48, 36)  # the default range of a bounded quantizer
    ignores_offset: ClassVar[bool] = False  # unchanged by adding a constant to yaw and pitch

    def measure(self, events: Events) -> Measured:
        raise NotImplementedError

    @property
    def memory_ms(self) -> float | None:
        """For live use: how far back an event's value looks, if beyond the event before. None is unknown."""
        return None

    @property
    def reads_samples(self) -> bool:
        """For live use: whether `measure` reads the gaze in `events.recording`, which must then be kept."""
        return False


class Nothing(Feature):
    ignores_offset = True
    memory_ms: ClassVar[float] = 0

    def measure(self, events: Events) -> Measured:
        return Measured(np.zeros((len(events), 2)), events.known_at_ms)


class Position(Feature):
    memory_ms: ClassVar[float] = 0

    def measure(self, events: Events) -> Measured:
        return Measured((events.position_deg + 180) % 360 - 180, events.known_at_ms)


class Motion(Feature):
    """A displacement. Without the zero token, an event with no target emits nothing."""

    span_deg = (24, 18)
    ignores_offset = True
    zero_token: bool = True
    zero_deg: float = Field(0.1, ge=0)


class Stride(Motion):
    """The position `delta_stride_ms` after the event, minus the event's own."""

    delta_stride_ms: float = Field(80, gt=0)
    stride_tolerance_ms: float | None = Field(None, ge=0)  # None is unlimited within a segment
    interpolate: Literal["events", "samples"] = "events"
    memory_ms: ClassVar[float] = 0

    @property
    def reads_samples(self) -> bool:
        return self.interpolate == "samples"

    def measure(self, events: Events) -> Measured:
        if self.interpolate == "events":
            time, position = events.time_ms, events.position_deg
            segment, known_at = events.segment, events.known_at_ms
        else:
            trace = events.recording.trace()
            time, position = trace.time_ms, np.stack([trace.yaw_deg, trace.pitch_deg], axis=1)
            segment, known_at = trace.segment, trace.time_ms
        found, after, weight = self.targets(events.time_ms, events.segment, time, segment)
        after, before = after[found], after[found] - 1
        target = position[before] + weight[found, None] * (position[after] - position[before])
        if self.stride_tolerance_ms is not None:
            apart_ms = np.maximum(weight, 1 - weight)[found] * (time[after] - time[before])
            target[apart_ms > self.stride_tolerance_ms + SLACK_MS] = np.nan
        values = np.full((len(events), 2), np.nan)
        values[found] = target - events.position_deg[found]
        settled = _segment_over_ms(events)
        settled[found] = known_at[after]
        return Measured(values, np.maximum(settled, events.known_at_ms))

    def targets(
        self, event_ms: np.ndarray, event_segment: np.ndarray, point_ms: np.ndarray, point_segment: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each event has a target, the point after it, and its weight against the point before."""
        when = event_ms + self.delta_stride_ms
        after = np.searchsorted(point_ms, when - SLACK_MS)
        found = np.append(point_segment, [-1])[after] == event_segment
        after[~found] = 0
        before_ms, weight = point_ms[after[found] - 1], np.zeros(len(when))
        weight[found] = (when[found] - before_ms) / (point_ms[after[found]] - before_ms)
        return found, after, weight


class NextEvent(Motion):
    """The displacement to the next event."""

    zero_token: bool = False
    memory_ms: ClassVar[float] = 0

    def measure(self, events: Events) -> Measured:
        return Measured(events.step_deg(), _next_event_known_ms(events))


class PreviousEvent(Motion):
    """The displacement from the previous event, which needs no wait for later ones."""

    memory_ms: ClassVar[float] = 0

    def measure(self, events: Events) -> Measured:
        return Measured(np.roll(events.step_deg(), 1, axis=0), events.known_at_ms)


class Rotation(Motion):
    """The shortest rotation to the next event's ray: its angle, in the direction its axis turns the eye."""

    ignores_offset = False
    memory_ms: ClassVar[float] = 0

    def measure(self, events: Events) -> Measured:
        rays = angles_to_ray(events.yaw_deg, events.pitch_deg)
        vector = np.degrees(log_map(rays, np.roll(rays, -1, axis=0)))
        # A turn about the up axis moves gaze to the right, and one about the right axis moves it down.
        heading = np.arctan2(-vector[:, 0], vector[:, 1])
        values = np.linalg.norm(vector, axis=1)[:, None] * np.stack([np.cos(heading), np.sin(heading)], 1)
        values[np.isnan(events.step_deg()[:, 0])] = np.nan
        return Measured(values, _next_event_known_ms(events))


def log_map(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Rotation vectors in radians, shape (n, 3), of the shortest rotations between unit rays."""
    axis = np.cross(start, end)
    sine = np.linalg.norm(axis, axis=1, keepdims=True)
    angle = np.arctan2(sine, np.sum(start * end, axis=1, keepdims=True))
    return axis * np.divide(angle, sine, out=np.zeros_like(sine), where=sine > 0)


def _segment_over_ms(events: Events) -> np.ndarray:
    """For each event, when the wait after its segment's last sample has shown that no more will come."""
    return events.recording.trace().segment_end_ms()[events.segment] + events.recording.gap_ms


def _next_event_known_ms(events: Events) -> np.ndarray:
    has_next = np.diff(events.segment, append=-1) == 0
    settled = np.where(has_next, np.roll(events.known_at_ms, -1), _segment_over_ms(events))
    return np.maximum(settled, events.known_at_ms)


class FromMean(Motion):
    """The position minus its mean over the last `mean_window_ms` of the segment. Gaze tends to go back."""

    mean_window_ms: float = Field(10_000, gt=0)

    @property
    def memory_ms(self) -> float:
        return self.mean_window_ms

    def measure(self, events: Events) -> Measured:
        here, first = np.arange(len(events)), self.window_starts(events.time_ms, events.segment)
        position = events.position_deg
        before = np.cumsum(position, axis=0) - position
        count = np.where(here > first, here - first, np.nan)
        return Measured(position - (before - before[first]) / count[:, None], events.known_at_ms)

    def window_starts(self, time_ms: np.ndarray, segment: np.ndarray) -> np.ndarray:
        """For each event, the first of those before it that make up the mean."""
        return np.maximum(
            time_ms.searchsorted(time_ms - self.mean_window_ms - SLACK_MS), segment.searchsorted(segment)
        )
