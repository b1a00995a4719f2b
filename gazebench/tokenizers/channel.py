"""One feature, one quantizer and optionally the event type: at most one token for each event."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from gazebench.data.recording import EVENT_NAMES
from gazebench.errors import DataError
from gazebench.events import Events
from gazebench.events.clocked import ticks
from gazebench.settings import Settings
from gazebench.tokenizers.features import Feature, Motion
from gazebench.tokenizers.fitted import Fitted, Standardised
from gazebench.tokenizers.quantizers import Bounded, Quantizer


class Status(IntEnum):
    IN_RANGE = 0
    OUT_OF_RANGE = 1
    NO_MOTION = 2
    NO_TARGET = 3


class Encoded(NamedTuple):
    """One row for each event. Rows that are not `emitted` hold no token."""

    values: np.ndarray
    feature_deg: np.ndarray
    status: np.ndarray
    known_at_ms: np.ndarray
    emitted: np.ndarray


class Claim(NamedTuple):
    """What tokens say of a feature, and about how wrong each may be along an axis. One row for each."""

    feature: Feature
    values_deg: np.ndarray
    error_deg: np.ndarray


class Channel(Settings):
    """Ids run through the bins, the zero token and the outside token, then again for saccades.

    A config may name a subclass as `channel`, for tokens that are not a feature and a quantizer.
    """

    feature: Feature
    quantizer: Quantizer
    event_type: bool = False
    every_ms: float | None = Field(None, gt=0)  # emit only at the first event of each such period

    @property
    def continuous(self) -> bool:
        return type(self.quantizer) is Standardised

    @property
    def learns(self) -> bool:
        return isinstance(self.quantizer, Fitted)

    @property
    def memory_ms(self) -> float | None:
        """See `Feature.memory_ms`. It is not inherited by a feature that has its own `measure`."""
        owner = next(cls for cls in type(self.feature).__mro__ if {"measure", "memory_ms"} & set(vars(cls)))
        return self.feature.memory_ms if "memory_ms" in vars(owner) else None

    @property
    def reads_samples(self) -> bool:
        """See `Feature.reads_samples`. A subclass's `encode` may read anything."""
        return type(self) is not Channel or self.feature.reads_samples

    @property
    def has_zero(self) -> bool:
        return isinstance(self.feature, Motion) and self.feature.zero_token

    @property
    def _has_outside(self) -> bool:
        return isinstance(self.quantizer, Bounded) and self.quantizer.out_of_range == "token"

    @property
    def _ids_per_kind(self) -> int:
        return self.quantizer.size + self.has_zero + self._has_outside

    @property
    def size(self) -> int:
        return self._ids_per_kind * (len(EVENT_NAMES) if self.event_type else 1)

    def fit(self, events: Sequence[Events], seed: int) -> Self:
        if not isinstance(self.quantizer, Fitted):
            return self
        values = np.concatenate(
            [np.empty((0, 2)), *(self.feature.measure(found).values_deg for found in events)]
        )
        values = values[self._is_quantized(self._status(values))]
        if not len(values):
            raise DataError("The training recordings hold no values to fit the tokenizer on.")
        return self.model_copy(update={"quantizer": self.quantizer.fit(values, seed)})

    def encode(self, events: Events) -> Encoded:
        feature_deg, known_at_ms = self.feature.measure(events)
        values, status, emitted = self.quantize(feature_deg, events.kind)
        return Encoded(values, feature_deg, status, known_at_ms, emitted & self._opens_period(events))

    def quantize(
        self, feature_deg: np.ndarray, kind: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each event's id or continuous value, its status, and whether that makes a token."""
        status, quantizer, has_zero = self._status(feature_deg), self.quantizer, self.has_zero
        quantized = self._is_quantized(status)
        if type(quantizer) is Standardised:
            return quantizer.standardise(feature_deg).astype(np.float32), status, quantized | has_zero
        ids = np.full(len(status), quantizer.size, np.int32)
        if len(binned_deg := feature_deg[quantized]):
            ids[quantized] = quantizer.encode(binned_deg)
            outside = quantized & quantizer.outside(feature_deg)
            status[outside] = Status.OUT_OF_RANGE.value
            if self._has_outside:
                ids[outside] = self._ids_per_kind - 1
        if self.event_type:
            ids += kind.astype(np.int32) * self._ids_per_kind
        return ids, status, quantized | has_zero

    def centres_deg(self) -> np.ndarray:
        """What each id decodes to. The outside token says no direction, so it decodes to NaN."""
        special = [(0.0, 0.0)] * self.has_zero + [(np.nan, np.nan)] * self._has_outside
        one_kind = np.concatenate([self.quantizer.centres_deg(), np.reshape(special, (-1, 2))])
        return np.tile(one_kind, (self.size // self._ids_per_kind, 1))

    def claims(self, ids: np.ndarray) -> list[Claim]:
        """To rebuild a path: what consecutive ids say together, if that is more than `centres_deg`."""
        return []

    def _opens_period(self, events: Events) -> np.ndarray:
        opens = np.ones(len(events), bool)
        if self.every_ms:
            period = ticks(events.time_ms, self.every_ms)
            opens[1:] = period[1:] > period[:-1]
        return opens

    def _status(self, feature_deg: np.ndarray) -> np.ndarray:
        # numpy takes several times as long over an enum's member as over its value, which tells in live use.
        status = np.zeros(len(feature_deg), np.int8)  # IN_RANGE
        amplitude = np.hypot(feature_deg[:, 0], feature_deg[:, 1])
        if isinstance(self.feature, Motion):
            status[amplitude < self.feature.zero_deg - 1e-9] = Status.NO_MOTION.value
        status[np.isnan(amplitude)] = Status.NO_TARGET.value
        return status

    def _is_quantized(self, status: np.ndarray) -> np.ndarray:
        return status < (Status.NO_MOTION if self.has_zero else Status.NO_TARGET).value


def encode_in_turn(channels: Sequence[Channel], events: Events) -> Encoded:
    """One row for each event and channel, with a separate range of ids for each channel."""
    parts, first_id = [], 0
    for channel in channels:
        part = channel.encode(events)
        parts.append(part._replace(values=part.values + first_id))
        first_id += 0 if channel.continuous else channel.size
    slots = parts[0] if len(parts) == 1 else Encoded(*map(_interleave, zip(*parts, strict=True)))
    # A token waits for all before it, also for those that turn out not to be emitted.
    return slots._replace(known_at_ms=np.maximum.accumulate(slots.known_at_ms))


def _interleave(columns: Sequence[np.ndarray]) -> np.ndarray:
    rows = np.empty((len(columns) * len(columns[0]), *columns[0].shape[1:]), columns[0].dtype)
    for turn, column in enumerate(columns):
        rows[turn :: len(columns)] = column
    return rows
