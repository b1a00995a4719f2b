"""Events to tokens, and tokens back to degrees."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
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
    own_interface: bool = False  # its bins were chosen for these events, so it refuses others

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
        own_interface = bool(main.pop("events", None))  # which the caller has made, unless told otherwise
        channels = [Channel.from_config(state, "tokenizer.state")] if state else []
        channels.append(Channel.from_config(main, "tokenizer"))
        return cls(name, tuple(channels), interface or IVT(), own_interface=own_interface)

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

    def causal(self) -> "Tokenizer":
        """The same fitted tokenizer with nothing that looks ahead: itself, if it has nothing."""
        interface = self.interface.causal()
        return self if interface == self.interface else replace(self, interface=interface)

    def with_interface(self, interface: EventInterface) -> "Tokenizer":
        """The same fitted tokenizer on other events, unless it brings its own."""
        if self.own_interface:
            self._require_own(interface)
        return replace(self, interface=interface)

    def fit(self, training: Any, seed: int = 0) -> "Tokenizer":
        """A fitted copy, from what `encode` takes or a list of those."""
        sources = training if isinstance(training, Sequence | Iterator) else [training]
        events = [self._events(source) for source in sources] if self.learns else []
        channels = tuple(channel.fit(events, seed) for channel in self.channels)
        return replace(self, channels=channels, fitted=True)

    def encode(self, source: Any) -> Tokens:
        """From events, or from a recording or anything that `as_recording` takes."""
        self._require_fit()
        events = self._events(source)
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
            make_causal=self._causal_encoding(events),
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
            return self.interface.events_of(as_recording(source))
        # Ticks are known at once, so a tokenizer made for them would quietly do much worse on other events.
        if self.own_interface or isinstance(self.interface, Tick):
            self._require_own(source.interface or self.interface)
        if source.interface and source.interface != self.interface == source.interface.causal():
            return self.interface.events_of(source.recording)  # a causal tokenizer stays causal
        return source if source.interface else replace(source, interface=self.interface)

    def _causal_encoding(self, events: Events) -> Callable[[], Tokens] | None:
        assert events.interface is not None
        interface = events.interface.causal()
        if interface == events.interface:
            return None
        return partial(replace(self, interface=interface).encode, events.recording)

    def _require_own(self, interface: EventInterface) -> None:
        if interface.causal() != self.interface.causal():
            raise ConfigError(
                f"{self.name} needs {self.interface.name} events ({self.interface}), not {interface.name} "
                f"events ({interface}). Pass it the recording itself, and set no target_event_interface. To "
                "build it on other events on purpose, set event_interface."
            )

    def _require_fit(self) -> None:
        if self.learns and not self.fitted:
            raise ConfigError(
                f"{self.name} learns from data: use `tokenizer = tokenizer.fit(recordings)` first"
            )
