"""The quick way live, for features that only look back on tick events, as in `recommended`.

numpy takes longer to start on one sample than to work on it. So events and features are followed here in
plain numbers, with gaze as yaw + i pitch, and only quantizing runs on arrays.
"""

from collections import deque
from collections.abc import Sequence
from math import nan

import numpy as np

from gazebench.data.recording import FIXATION, SLACK_MS
from gazebench.events import EventInterface, Moved, Tick
from gazebench.events.clocked import ticks
from gazebench.events.live import Samples
from gazebench.tokenizers.channel import Channel
from gazebench.tokenizers.features import FromMean, PreviousEvent
from gazebench.tokenizers.live import LiveTokenizer, LiveTokens

NO_TARGET = complex(nan, nan)


def live_tokenizer(
    channels: Sequence[Channel], interface: EventInterface, interval_ms: float
) -> LiveTokenizer:
    # Not subclasses, which may measure something else.
    quick = type(interface) in (Tick, Moved) and all(
        type(channel) is Channel and type(channel.feature) in (PreviousEvent, FromMean)
        for channel in channels
    )
    if quick and isinstance(interface, Tick):
        return LiveTicks(channels, interface, interval_ms)
    return LiveTokenizer(channels, interface, interval_ms)


class LiveTicks(LiveTokenizer):
    def __init__(self, channels: Sequence[Channel], interface: Tick, interval_ms: float) -> None:
        super().__init__(channels, interface, interval_ms)
        self._interface, self._gap_ms = interface, self._detector.tracker.gap_ms
        first_ids = np.cumsum([0, *(0 if own.continuous else own.size for own in channels)]).tolist()
        self._followers = list(map(Follower, channels, first_ids, strict=False))
        self._sample_ms, self._tick, self._event_deg = -np.inf, -1.0, NO_TARGET

    def _advance(self, samples: Samples, now_ms: float) -> np.ndarray:
        rows = []
        for time_ms, yaw_deg, pitch_deg in zip(*(column.tolist() for column in samples), strict=True):
            opens = time_ms - self._sample_ms > self._gap_ms + SLACK_MS
            gaze_deg, tick = complex(yaw_deg, pitch_deg), self._interface.tick_of(time_ms)
            step_deg = NO_TARGET if opens else gaze_deg - self._event_deg
            if opens or (tick != self._tick and self._interface.is_far_enough(abs(step_deg))):
                self._event_deg = gaze_deg
                for number, follower in enumerate(self._followers):
                    if (value := follower.token(time_ms, gaze_deg, step_deg, opens)) is not None:
                        rows.append((value, time_ms, number))
            self._sample_ms, self._tick = time_ms, tick
        self.latest = self._nothing
        if rows:
            values, times_ms, channel = map(np.array, zip(*rows, strict=True))
            self.latest = LiveTokens(values, times_ms, times_ms, np.zeros(len(rows), np.int32), channel)
        return self.latest.values


class Follower:
    """One channel, an event at a time."""

    def __init__(self, channel: Channel, first_id: int) -> None:
        self._channel, self._first_id, self._period = channel, first_id, -1.0
        self._window_ms = channel.feature.mean_window_ms if isinstance(channel.feature, FromMean) else None
        self._total_deg = 0j
        self._window: deque[tuple[float, complex]] = deque()  # each event's time, and the total before it
        self._kind = np.array([FIXATION])

    def token(self, time_ms: float, gaze_deg: complex, step_deg: complex, opens: bool) -> np.ndarray | None:
        feature_deg = step_deg if self._window_ms is None else self._from_mean(time_ms, gaze_deg, opens)
        if every_ms := self._channel.every_ms:
            before, self._period = self._period, ticks(time_ms, every_ms)
            if self._period == before:
                return None
        values, _, emitted = self._channel.quantize(
            np.array([[feature_deg.real, feature_deg.imag]]), self._kind
        )
        return values[0] + self._first_id if emitted[0] else None

    def _from_mean(self, time_ms: float, gaze_deg: complex, opens: bool) -> complex:
        assert self._window_ms is not None
        window, before_deg = self._window, self._total_deg
        while window and (opens or window[0][0] < time_ms - self._window_ms - SLACK_MS):
            window.popleft()
        mean_deg = (before_deg - window[0][1]) / len(window) if window else NO_TARGET
        window.append((time_ms, before_deg))
        self._total_deg += gaze_deg
        return gaze_deg - mean_deg
