"""Events as samples come.

A detector keeps a short tail of the trace, runs the interface's own rules on it, and passes on the events
that have become known. All that it adds is when those rules need to run, and which samples they still need.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gazebench.data.recording import SLACK_MS, Recording, Trace, make_recording
from gazebench.errors import ConfigError
from gazebench.events.clocked import Clocked, FrameSpan, Moved, Tick
from gazebench.events.core import EventInterface, Events
from gazebench.events.ivt import IVT, Speeds
from gazebench.events.live import Samples

MAX_WAITING = 64  # samples, after which the rules run in any case, so that the tail can be cut


def live_detector(interface: EventInterface, interval_ms: float) -> LiveDetector:
    # Not subclasses, whose rules may need other samples.
    if type(interface) is IVT:
        return LiveIVT(interface.causal(), interval_ms)
    if isinstance(interface, Clocked) and type(interface) in (Tick, Moved, FrameSpan):
        return LiveClocked(interface, interval_ms)
    raise ConfigError(
        f"{interface.name} events cannot be found live. Use event_interface ivt, tick, moved or frame_span."
    )


def joined(earlier: Any, later: Any) -> Any:
    """Two named tuples of arrays, end to end."""
    return earlier._make(map(np.concatenate, zip(earlier, later, strict=True)))


def selected(columns: Any, rows: slice | np.ndarray) -> Any:
    """Some rows of a named tuple of arrays."""
    return columns._make([column[rows] for column in columns])


class LiveDetector:
    def __init__(self, interval_ms: float) -> None:
        self.tracker: Recording = replace(make_recording([], [], []), interval_ms=interval_ms)  # no samples
        self.latest = self._tail = self.tracker.trace()
        self._last_ms, self._segment = -np.inf, -1
        self._ran_at_ms, self._waiting = -np.inf, 0

    def push(self, samples: Samples, now_ms: float) -> Events | None:
        """The events that have become known by `now_ms`, if any. `latest` is then the samples as a trace."""
        self.latest = self._numbered(samples)
        self._tail = joined(self._tail, self.latest)
        if not len(self._tail.time_ms):
            return None
        self._waiting += len(samples.time_ms)
        over = now_ms >= self._last_ms + self.tracker.gap_ms
        self._measure(over)
        crossed_gap = self._tail.segment[0] != self._segment
        if not (over or crossed_gap or self._waiting > MAX_WAITING or self._may_have_news()):
            return None
        events = self._detect()
        known = slice(*events.known_at_ms.searchsorted([self._ran_at_ms, now_ms], side="right"))
        self._ran_at_ms, self._waiting = now_ms, 0
        self._forget(events, over)
        return events.rows(known) if known.start < known.stop else None

    def _numbered(self, samples: Samples) -> Trace:
        segment = []
        for time_ms in samples.time_ms.tolist():
            self._segment += time_ms - self._last_ms > self.tracker.gap_ms + SLACK_MS
            self._last_ms = time_ms
            segment.append(self._segment)
        return Trace(np.zeros(len(segment), int), *samples, np.array(segment, int))

    def _measure(self, over: bool) -> None:
        """Take note of the tail's new samples. `over` says that a gap has ended its last segment."""

    def _may_have_news(self) -> bool:
        """False only if no event can have become known within the tail's one segment."""
        raise NotImplementedError

    def _detect(self) -> Events:
        raise NotImplementedError

    def _forget(self, events: Events, over: bool) -> None:
        """Drop the samples on which no event that is still to come depends."""
        raise NotImplementedError


class LiveClocked(LiveDetector):
    def __init__(self, interface: Clocked, interval_ms: float) -> None:
        super().__init__(interval_ms)
        self._interface = interface
        self._tick = -1.0

    def _may_have_news(self) -> bool:
        return self._interface.tick_of(self._tail.time_ms[-1]) != self._tick

    def _detect(self) -> Events:
        return self._interface.detect_in(self.tracker, self._tail)

    def _forget(self, events: Events, over: bool) -> None:
        tail, tick = self._tail, self._interface.tick_of(self._tail.time_ms)
        # The samples of this tick, and the last event, which a move is measured from.
        needed = (tick == tick[-1]) & (tail.segment == self._segment) | (tail.time_ms == events.start_ms[-1])
        self._tail = selected(tail, slice(0) if over else needed)
        self._tick = -1.0 if over else tick[-1]


class LiveIVT(LiveDetector):
    def __init__(self, interface: IVT, interval_ms: float) -> None:
        super().__init__(interval_ms)
        self._interface, self._running = interface, interface.running_threshold()
        self._high_rate, self._side = interface.is_high_rate(interval_ms), interface.side(interval_ms)
        self._speeds = Speeds(*np.empty((3, 0)))
        self._settled = 0  # how many of the tail's speeds no later sample can change
        # The part of the tail's first event that lies before the tail: its start, and its sums.
        self._start_ms, self._sums = 0.0, np.zeros(4)

    def _measure(self, over: bool) -> None:
        tail, done = self._tail, self._settled
        first = max(done - self._side, 0)
        speed, heading_deg = self._interface.velocity(
            selected(tail, slice(first, None)), self.tracker.interval_ms
        )
        speed, heading_deg = speed[done - first :], heading_deg[done - first :]
        self._settled = len(tail.time_ms)
        if self._side > 1 and not over:
            self._settled = max(self._settled - self._side + 1, self._segment_start())
        threshold = np.empty(len(speed))
        if self._running:
            threshold[: self._settled - done] = self._running.push(speed[: self._settled - done])
            threshold[self._settled - done :] = self._running.value_deg_s
        else:
            threshold[:] = self._interface.threshold_deg_s
        self._speeds = joined(selected(self._speeds, slice(done)), Speeds(speed, heading_deg, threshold))

    def _may_have_news(self) -> bool:
        factor = self._interface.peak_factor if self._high_rate else 1
        fast = int(np.count_nonzero(self._speeds.deg_s > factor * self._speeds.threshold_deg_s))
        return 0 < fast < len(self._tail.time_ms)

    def _detect(self) -> Events:
        events = self._interface.detect_in(self.tracker, self._tail, self._speeds)
        if self._sums[0]:
            sums = self._sums + self._sums_of(0, self._tail.time_ms.searchsorted(events.end_ms[0], "right"))
            events.start_ms[0] = self._start_ms
            events.time_ms[0], events.yaw_deg[0], events.pitch_deg[0] = sums[1:] / sums[0]
        return events

    def _forget(self, events: Events, over: bool) -> None:
        time_ms = self._tail.time_ms
        cut = len(time_ms) if over else self._restart()
        if cut == 0:
            return
        if over or cut == self._segment_start():
            self._sums = np.zeros(4)
        else:
            start_ms = events.start_ms[events.end_ms.searchsorted(time_ms[cut])]
            before = self._sums if start_ms < time_ms[0] else 0
            self._start_ms, self._sums = start_ms, before + self._sums_of(time_ms.searchsorted(start_ms), cut)
        self._tail, self._speeds = (selected(part, slice(cut, None)) for part in (self._tail, self._speeds))
        self._settled -= cut

    def _restart(self) -> int:
        """A late sample of the tail from which the rules find all that they would find with the whole."""
        time_ms, speeds, first = self._tail.time_ms, self._speeds, self._segment_start()
        if not self._high_rate:
            return len(time_ms) - 1
        # The rules look back for one shortest fixation. So find one, between two slow samples.
        slow = np.flatnonzero(speeds.deg_s[: self._settled] <= speeds.threshold_deg_s[: self._settled])
        if not len(slow):
            return first
        end = slow[-1]
        early = time_ms[slow] <= time_ms[end] - self._interface.min_fixation_ms
        start = slow[early & (slow <= self._settled - self._side)].max(initial=first)
        _, confirmed = self._interface.saccades(self._tail, speeds)
        return first if ((start < confirmed) & (confirmed < end)).any() else int(start)

    def _segment_start(self) -> int:
        return int(self._tail.segment.searchsorted(self._segment))

    def _sums_of(self, first: int, stop: int) -> np.ndarray:
        """The number of these samples, and the sums of their times, yaws and pitches."""
        part = selected(self._tail, slice(first, stop))
        return np.array([stop - first, part.time_ms.sum(), part.yaw_deg.sum(), part.pitch_deg.sum()])
