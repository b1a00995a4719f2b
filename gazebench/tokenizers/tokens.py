"""The tokens of one recording, and the token sequences that models read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazebench.events import Events
from gazebench.tokenizers.times import Clock, recording_times

PER_TOKEN = ("values", "known_at_ms", "event_index", "channel", "feature_deg")


@dataclass(frozen=True, eq=False)
class Tokens:
    """The arrays named in `PER_TOKEN` have one row for each token."""

    events: Events
    status: np.ndarray  # the `Status` of each event in the last channel, whether or not it got a token
    values: np.ndarray  # ids, or standardised pairs from a continuous tokenizer
    # When each could be emitted live; never decreases. Tokens that rest on the whole recording are known
    # only at its end: `causal()` has those of a live system.
    known_at_ms: np.ndarray
    event_index: np.ndarray
    channel: np.ndarray
    feature_deg: np.ndarray  # what was encoded
    make_causal: Callable[[], Tokens] | None = None  # None if these are the tokens of a live system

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

    def causal(self) -> Tokens:
        """The tokens that a live system emits for this recording: these, if nothing in them looks ahead."""
        return self if self.make_causal is None else self._causal

    @cached_property
    def _causal(self) -> Tokens:
        assert self.make_causal is not None
        return self.make_causal()

    def count_known(self, times_ms: ArrayLike, clock: Clock | None = None) -> np.ndarray:
        """How many of the `causal()` tokens are known at each time. See `recording_times` for `clock`."""
        times = recording_times(self.events.recording, times_ms, clock)
        return np.searchsorted(self.causal().known_at_ms, times, side="right")

    def known_at(
        self, times_ms: ArrayLike, length: int, pad_id: float, clock: Clock | None = None
    ) -> np.ndarray:
        """The last `length` causal tokens of one sequence at each time, left-padded: (times, length)."""
        causal = self.causal()
        index = self.count_known(times_ms, clock).reshape(-1, 1) + np.arange(-length, 0)
        index[index < 0] = -1
        sequence = np.append(causal.sequence, [-1])[index]
        index[sequence != sequence[:, -1:]] = -1
        padding = np.full((1, *causal.values.shape[1:]), pad_id, causal.values.dtype)
        return np.concatenate([causal.values, padding])[index]

    def long_sequences(self, min_events: int) -> Tokens:
        """Without the sequences of fewer than `min_events` events."""
        keep = np.bincount(self.events.sequence)[self.sequence] >= min_events
        if keep.all():
            return self
        rows: dict[str, Any] = {name: getattr(self, name)[keep] for name in PER_TOKEN}
        # A live system cannot tell how long a sequence will be.
        return replace(self, **rows, make_causal=self.causal)


@dataclass(frozen=True, eq=False)
class Sequences:
    """Token sequences laid end to end."""

    values: np.ndarray
    lengths: np.ndarray
    recording: np.ndarray  # for each sequence, the position of its recording in the list it came from

    @classmethod
    def of(cls, recordings: Sequence[Tokens]) -> Sequences:
        if not recordings:
            return cls(np.empty(0, np.int32), np.empty(0, int), np.empty(0, int))
        lengths = [counts[counts > 0] for counts in (np.bincount(tokens.sequence) for tokens in recordings)]
        return cls(
            np.concatenate([tokens.values for tokens in recordings]),
            np.concatenate(lengths),
            np.repeat(np.arange(len(recordings)), [len(counts) for counts in lengths]),
        )

    def __len__(self) -> int:
        return len(self.values)

    def token_recording(self) -> np.ndarray:
        return np.repeat(self.recording, self.lengths)

    def padded(self, width: int, pad: float) -> tuple[np.ndarray, np.ndarray]:
        """The values with `width` pads around every sequence, and where each token went.

        No slice of `width` + 1 values then holds tokens of two sequences.
        """
        runs = np.insert(self.lengths, np.arange(len(self.lengths) + 1), width)  # pads and tokens in turn
        is_token = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
        stream = np.full((len(is_token), *self.values.shape[1:]), pad, self.values.dtype)
        where = np.flatnonzero(is_token)
        stream[where] = self.values
        return stream, where

    def shuffled(self, seed: int) -> Sequences:
        """The same tokens, in a random order within each sequence."""
        rng = np.random.default_rng(seed)
        parts = np.split(self.values, np.cumsum(self.lengths)[:-1])
        return replace(self, values=np.concatenate([rng.permutation(part) for part in parts]))
