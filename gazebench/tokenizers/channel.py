"""One feature, one quantizer and optionally the event type: at most one token for each event."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from gazebench.data.recording import EVENT_NAMES
from gazebench.errors import ConfigError, DataError
from gazebench.events import Events
from gazebench.events.clocked import ticks
from gazebench.settings import Settings, build, locate, take
from gazebench.tokenizers.features import Feature, Motion, Nothing
from gazebench.tokenizers.fitted import Fitted, Standardised
from gazebench.tokenizers.quantizers import Bounded, Grid, OneBin, Quantizer

# The paper's 24 x 18 cells are 5 degrees wide. Bins that are finer near zero keep to the feature's span.
MOTION_GRID_RANGE_DEG = (60, 45)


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


class Channel(Settings):
    """Ids run through the bins, the zero token and the outside token, then again for saccades."""

    feature: Feature
    quantizer: Quantizer
    event_type: bool = False
    every_ms: float | None = Field(None, gt=0)  # emit only at the first event of each such period

    @classmethod
    def from_config(cls, config: Mapping[str, Any], where: str) -> Self:
        """From one flat map: import paths for `feature` and `quantizer`, and the settings of both."""
        rest = dict(config)
        own = take(rest, cls)
        feature = locate(own.get("feature"), Feature, f"{where}.feature")
        quantizer = locate(own.get("quantizer"), Quantizer, f"{where}.quantizer")
        for name, span in _default_ranges(feature, quantizer).items():
            if name in quantizer.model_fields and rest.get(name) is None:
                rest[name] = span
        own["feature"] = build(feature, take(rest, feature), where)
        own["quantizer"] = build(quantizer, rest, where)
        channel = build(cls, own, where)
        if channel.continuous and (channel.event_type or channel.has_zero):
            raise ConfigError(
                f"{where}: continuous values have no index for an event type or a zero token to join. "
                f"Set {where}.event_type=false, and {where}.zero_token=false for a motion feature."
            )
        if feature is Nothing and quantizer is not OneBin:
            raise ConfigError(f"{where}: there is no feature to quantize. Choose one with tokenizer/feature=")
        return channel

    @property
    def continuous(self) -> bool:
        return type(self.quantizer) is Standardised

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
        status = self._status(feature_deg)
        quantized = self._is_quantized(status)
        emitted = quantized | self.has_zero
        if self.every_ms:
            emitted &= np.diff(ticks(events.time_ms, self.every_ms), prepend=-1) > 0
        if self.continuous:
            assert isinstance(self.quantizer, Standardised)
            values = self.quantizer.standardise(feature_deg).astype(np.float32)
            return Encoded(values, feature_deg, status, known_at_ms, emitted)
        ids = np.full(len(events), self.quantizer.size, np.int32)
        ids[quantized] = self.quantizer.encode(feature_deg[quantized])
        outside = quantized & self.quantizer.outside(feature_deg)
        status[outside] = Status.OUT_OF_RANGE
        if self._has_outside:
            ids[outside] = self._ids_per_kind - 1
        if self.event_type:
            ids += events.kind.astype(np.int32) * self._ids_per_kind
        return Encoded(ids, feature_deg, status, known_at_ms, emitted)

    def centres_deg(self) -> np.ndarray:
        """What each id decodes to. The outside token says no direction, so it decodes to NaN."""
        special = [(0.0, 0.0)] * self.has_zero + [(np.nan, np.nan)] * self._has_outside
        one_kind = np.concatenate([self.quantizer.centres_deg(), np.reshape(special, (-1, 2))])
        return np.tile(one_kind, (self.size // self._ids_per_kind, 1))

    def _status(self, feature_deg: np.ndarray) -> np.ndarray:
        status = np.full(len(feature_deg), Status.IN_RANGE, np.int8)
        amplitude = np.hypot(*feature_deg.T)
        if isinstance(self.feature, Motion):
            status[amplitude < self.feature.zero_deg - 1e-9] = Status.NO_MOTION
        status[np.isnan(amplitude)] = Status.NO_TARGET
        return status

    def _is_quantized(self, status: np.ndarray) -> np.ndarray:
        return status < (Status.NO_MOTION if self.has_zero else Status.NO_TARGET)


def _default_ranges(feature: type[Feature], quantizer: type[Quantizer]) -> dict[str, Any]:
    if quantizer is Grid and issubclass(feature, Motion) and feature.span_deg == Motion.span_deg:
        return {"range_deg": MOTION_GRID_RANGE_DEG}
    return {"range_deg": feature.span_deg, "radius_deg": max(feature.span_deg)}
