"""The tokens of one recording, and the token sequences that models read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import ConfigError, DataError
from gazebench.events import Events

Clock = Literal["recording", "device"]


@dataclass(frozen=True, eq=False)
class Tokens:
    """Every array after `status` has one row per token."""

    events: Events
    status: np.ndarray  # the `Status` of each event in the last channel, whether or not it got a token
    values: np.ndarray  # ids, or standardised pairs from a continuous tokenizer
    known_at_ms: np.ndarray  # the earliest time at which each could be emitted live; never decreases
    event_index: np.ndarray
    channel: np.ndarray
    feature_deg: np.ndarray  # what was encoded

    def __len__(self) -> int:
        return len(self.values)

    @property
    def ids(self) -> np.ndarray:
        return self.values

    @property
    def time_ms(self) -> np.ndarray:
        return self.events.time_ms[self.event_index]

    @property
    def sequence(self) -> np.ndarray:
        return self.events.sequence[self.event_index]

    def count_known(self, times_ms: ArrayLike, clock: Clock | None = None) -> np.ndarray:
        """How many tokens a live system has at each time.

        `clock` says where the times count from, and is needed unless the recording's file starts at 0.
        """
        times, start_ms = np.asarray(times_ms, float), self.events.recording.start_ns / 1e6
        if clock not in ("recording", "device") and (clock or start_ms):
            raise ConfigError(
                f"The first sample is at {start_ms:.0f} ms on the device's clock. Pass clock='device' for "
                "times on that clock, or clock='recording' for times since the first sample."
            )
        if np.isnan(times).any():
            raise DataError("times_ms holds NaN")
        return np.searchsorted(self.known_at_ms, times - start_ms * (clock == "device"), side="right")

    def known_at(
        self, times_ms: ArrayLike, length: int, pad_id: float, clock: Clock | None = None
    ) -> np.ndarray:
        """The last `length` tokens of one sequence known at each time, left-padded: shape (times, length)."""
        index = self.count_known(times_ms, clock).reshape(-1, 1) + np.arange(-length, 0)
        index[index < 0] = -1
        sequence = np.append(self.sequence, -1)[index]
        index[sequence != sequence[:, -1:]] = -1
        padding = np.full((1, *self.values.shape[1:]), pad_id, self.values.dtype)
        return np.concatenate([self.values, padding])[index]

    def long_sequences(self, min_events: int) -> "Tokens":
        """Without the sequences of fewer than `min_events` events."""
        keep = np.bincount(self.events.sequence)[self.sequence] >= min_events
        if keep.all():
            return self
        rows: dict[str, Any] = {field.name: getattr(self, field.name)[keep] for field in fields(self)[2:]}
        return replace(self, **rows)


@dataclass(frozen=True, eq=False)
class Sequences:
    """Token sequences laid end to end."""

    values: np.ndarray
    lengths: np.ndarray
    recording: np.ndarray  # for each sequence, the position of its recording in the list it came from

    @classmethod
    def of(cls, recordings: Sequence[Tokens]) -> "Sequences":
        if not recordings:
            return cls(np.empty(0, np.int32), np.empty(0, int), np.empty(0, int))
        lengths = [counts[counts > 0] for counts in (np.bincount(one.sequence) for one in recordings)]
        return cls(
            np.concatenate([one.values for one in recordings]),
            np.concatenate(lengths),
            np.repeat(np.arange(len(recordings)), [len(one) for one in lengths]),
        )

    def __len__(self) -> int:
        return len(self.values)

    def token_recording(self) -> np.ndarray:
        return np.repeat(self.recording, self.lengths)

    def padded(self, width: int, pad: float) -> tuple[np.ndarray, np.ndarray]:
        """The values with `width` pads around every sequence, and where each token went.

        No slice of `width` + 1 values then holds tokens of two sequences.
        """
        where = np.arange(len(self)) + np.repeat(width * np.arange(1, len(self.lengths) + 1), self.lengths)
        shape = (len(self) + width * (len(self.lengths) + 1), *self.values.shape[1:])
        stream = np.full(shape, pad, self.values.dtype)
        stream[where] = self.values
        return stream, where

    def shuffled(self, seed: int) -> "Sequences":
        """The same tokens, in a random order within each sequence."""
        rng = np.random.default_rng(seed)
        parts = np.split(self.values, np.cumsum(self.lengths)[:-1])
        return replace(self, values=np.concatenate([rng.permutation(part) for part in parts]))
