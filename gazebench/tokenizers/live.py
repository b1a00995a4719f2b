"""Tokens as samples come: the channels encode the latest events, and what has become known is passed on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.recording import SLACK_MS
from gazebench.errors import ConfigError, DataError
from gazebench.events import EventInterface, Events
from gazebench.events.live import Samples, SampleStream
from gazebench.events.live_detectors import joined, live_detector, selected
from gazebench.tokenizers.channel import Channel, encode_in_turn


class LiveTokens(NamedTuple):
    """One row for each token, as in `Tokens`. Times count from the first sample."""

    values: np.ndarray
    time_ms: np.ndarray
    known_at_ms: np.ndarray
    sequence: np.ndarray
    channel: np.ndarray


class LiveTokenizer:
    """Gives the ids of `tokenizer.causal().encode`, each as soon as it is known."""

    def __init__(self, channels: Sequence[Channel], interface: EventInterface, interval_ms: float) -> None:
        for channel in channels:
            if channel.memory_ms is None:
                raise ConfigError(
                    f"{type(channel.feature).__name__} cannot run live until it says how far back it looks: "
                    "give it `memory_ms`, and `reads_samples` if it reads the recording's gaze."
                )
        self.samples = SampleStream(interval_ms)
        self._detector = live_detector(interface, interval_ms)
        self._channels = channels
        self._memory_ms = max(channel.memory_ms or 0 for channel in channels) + SLACK_MS
        self._reads_samples = any(channel.reads_samples for channel in channels)
        self._events = interface.events_of(self._detector.tracker)
        self._trace = self._detector.latest
        self._done = 0  # how many rows of `encode_in_turn` have been dealt with
        self._due_ms = np.inf  # when the next row is known, unless more samples come
        self._finished = False
        self.latest = self._nothing = self._encode(0)  # the tokens that the last call returned

    def push(self, time_ms: ArrayLike, yaw_deg: ArrayLike, pitch_deg: ArrayLike) -> np.ndarray:
        """The ids that become known with one sample, or with arrays of them. NaN angles are a lost sample."""
        if self._finished:
            raise DataError("This recording has been finished. Call live() again for the next.")
        return self._advance(self.samples.push(time_ms, yaw_deg, pitch_deg), self.samples.now_ms)

    def finish(self) -> np.ndarray:
        """End the recording, and get the ids that were waiting for more of it."""
        self._finished = True
        return self._advance(Samples(*np.empty((3, 0))), np.inf)

    def _advance(self, samples: Samples, now_ms: float) -> np.ndarray:
        events = self._detector.push(samples, now_ms)
        self._keep_samples()
        if events is not None:
            self._events = self._events.followed_by(events)
        waits_for_samples = self._reads_samples and self._due_ms < np.inf
        due = events is not None or now_ms >= self._due_ms or waits_for_samples
        self.latest = self._encode(now_ms) if due else self._nothing
        return self.latest.values

    def _keep_samples(self) -> None:
        """Each segment's last, which tells features when it is over; or all, if they read the gaze."""
        trace = joined(self._trace, self._detector.latest)
        if not self._reads_samples and len(trace.segment) > 1:
            trace = selected(trace, np.append(trace.segment[1:] != trace.segment[:-1], True))
        self._trace = trace

    def _encode(self, now_ms: float) -> LiveTokens:
        events, count = self._window(), len(self._channels)
        slots = encode_in_turn(self._channels, events)
        known = int(slots.known_at_ms.searchsorted(now_ms, side="right"))
        rows = self._done + np.flatnonzero(slots.emitted[self._done : known])
        self._done = known
        self._due_ms = slots.known_at_ms[known] if known < len(slots.known_at_ms) else np.inf
        if len(events):
            self._forget()
        event, channel = np.divmod(rows, count)
        return LiveTokens(
            slots.values[rows],
            events.time_ms[event],
            slots.known_at_ms[rows],
            events.sequence[event],
            channel,
        )

    def _window(self) -> Events:
        """The events that are kept, as those of a recording of the samples that are kept."""
        trace = self._trace
        recording = replace(
            self._detector.tracker,
            time_ms=trace.time_ms,
            yaw_deg=trace.yaw_deg,
            pitch_deg=trace.pitch_deg,
            valid=np.ones(len(trace.time_ms), bool),
        )
        return replace(self._events, recording=recording, segment=self._events.segment - trace.segment[:1])

    def _forget(self) -> None:
        """Keep the events that wait, or else the last, with their memory and one event before that."""
        events, count = self._events, len(self._channels)
        since_ms = events.start_ms[min(self._done // count, len(events) - 1)] - self._memory_ms
        first = max(int(events.time_ms.searchsorted(since_ms)) - 1, 0)
        self._events, self._done = events.rows(slice(first, None)), self._done - first * count
        first_sample = self._trace.time_ms.searchsorted(min(since_ms, events.start_ms[first]))
        self._trace = selected(self._trace, slice(first_sample, None))
