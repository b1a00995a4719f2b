"""Events to tokens, and tokens back to degrees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.frames import as_recording
from gazebench.errors import ConfigError
from gazebench.events import IVT, EventInterface, Events, Tick
from gazebench.tokenizers.channel import Channel
from gazebench.tokenizers.fitted import Fitted, Standardised
from gazebench.tokenizers.tokens import Tokens

MAX_VOCABULARY = 65_536


@dataclass(frozen=True)
class Tokenizer:
    """Each event emits one token from each channel in turn. Channels have separate ranges of ids."""

    name: str
    channels: tuple[Channel, ...]
    interface: EventInterface  # finds the events of a recording that is passed in their place
    fitted: bool = False

    def __post_init__(self) -> None:
        if len(self.channels) > 1 and any(channel.continuous for channel in self.channels):
            raise ConfigError(f"tokenizer {self.name}: continuous values cannot be mixed with tokens")
        if self.vocab_size > MAX_VOCABULARY:
            raise ConfigError(
                f"tokenizer {self.name}: a vocabulary of {self.vocab_size:,} is over the limit of "
                f"{MAX_VOCABULARY:,}. Lower its grid, k, rings or sectors."
            )

    @classmethod
    def from_config(cls, config: Mapping[str, Any], interface: EventInterface | None = None) -> "Tokenizer":
        """From `name`, one channel's flat settings, and optionally under `state` a channel to go first."""
        main = dict(config)
        name, state = str(main.pop("name", "custom")), main.pop("state", None)
        main.pop("events", None)  # the default interface, which the caller has applied
        channels = [Channel.from_config(state, "tokenizer.state")] if state else []
        return cls(name, (*channels, Channel.from_config(main, "tokenizer")), interface or IVT())

    @property
    def continuous(self) -> bool:
        return self.channels[0].continuous

    @property
    def learns(self) -> bool:
        """Whether it must be fitted before use."""
        return any(isinstance(channel.quantizer, Fitted) for channel in self.channels)

    @property
    def vocab_size(self) -> int:
        """Ids are below this. It is 0 for a continuous tokenizer."""
        return 0 if self.continuous else sum(channel.size for channel in self.channels)

    @property
    def pad_id(self) -> int:
        """One past the last id, so an embedding table needs `vocab_size + 1` rows."""
        return self.vocab_size

    def fit(self, training: Sequence[Any], seed: int = 0) -> "Tokenizer":
        """A fitted copy, from a list of what `encode` takes."""
        events = [self._events(one) for one in training] if self.learns else []
        return replace(self, channels=tuple(one.fit(events, seed) for one in self.channels), fitted=True)

    def encode(self, source: Any) -> Tokens:
        """From events, or from a recording or anything that `as_recording` takes."""
        self._require_fit()
        events = self._events(source)
        # A tokenizer made for ticks, which are known at once, would quietly do much worse on other events.
        if isinstance(self.interface, Tick) and not np.array_equal(events.start_ms, events.known_at_ms):
            raise ConfigError(
                f"{self.name} needs {self.interface.name} events. Pass it the recording itself."
            )
        parts = [channel.encode(events) for channel in self.channels]
        first_ids = np.cumsum([0, *(channel.size for channel in self.channels[:-1])]).tolist()

        def interleave(columns: list[np.ndarray]) -> np.ndarray:
            return np.stack(columns, axis=1).reshape(-1, *columns[0].shape[1:])

        rows = np.flatnonzero(interleave([part.emitted for part in parts]))
        values = [part.values + first for part, first in zip(parts, first_ids, strict=True)]
        # A token waits for all before it, also for those that turn out not to be emitted.
        known_at_ms = np.maximum.accumulate(interleave([part.known_at_ms for part in parts]))
        return Tokens(
            events=events,
            values=interleave(values)[rows],
            known_at_ms=known_at_ms[rows],
            event_index=(rows // len(parts)).astype(np.int32),
            channel=(rows % len(parts)).astype(np.int8),
            feature_deg=interleave([part.feature_deg for part in parts])[rows].astype(np.float32),
            status=parts[-1].status,
        )

    def decode(self, ids: ArrayLike) -> np.ndarray:
        """The feature in degrees, right and up, that each id stands for. Padding and outside give NaN."""
        self._require_fit()
        ids = np.asarray(ids)
        quantizer = self.channels[0].quantizer
        if self.continuous and isinstance(quantizer, Standardised):
            return quantizer.restore_deg(ids)
        if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() > self.pad_id):
            raise ConfigError(f"{self.name} decodes whole ids from 0 to {self.pad_id}")
        table = np.concatenate([*(channel.centres_deg() for channel in self.channels), [[np.nan, np.nan]]])
        return table[ids.astype(int)]

    def save(self, path: str | Path) -> None:
        """Write a small JSON file that `load_tokenizer` reads."""
        from gazebench.tokenizers.saved import save_tokenizer

        save_tokenizer(self, path)

    def _events(self, source: Any) -> Events:
        if not isinstance(source, Events):
            return self.interface.detect(as_recording(source))
        return source

    def _require_fit(self) -> None:
        if self.learns and not self.fitted:
            raise ConfigError(
                f"{self.name} learns from data: use `tokenizer = tokenizer.fit(recordings)` first"
            )
