"""Events to tokens, and tokens back to degrees."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gazebench.atomic import write_text
from gazebench.data.frames import as_recording
from gazebench.data.recording import Recording, make_recording
from gazebench.errors import ConfigError, StoreError
from gazebench.events import IVT, EventInterface, Events, Tick
from gazebench.settings import Settings, build, describe, take
from gazebench.tokenizers.channel import Channel, encode_in_turn
from gazebench.tokenizers.config import channel_from_config
from gazebench.tokenizers.fitted import Standardised
from gazebench.tokenizers.live import LiveTokenizer
from gazebench.tokenizers.live_ticks import live_tokenizer
from gazebench.tokenizers.saved import channel_from_json, channel_to_json, part_from_json
from gazebench.tokenizers.tokens import Tokens
lazy from gazebench.tokenizers.rebuild import Decoded, fit_path

MAX_VOCABULARY = 65_536
FORMAT, FORMAT_VERSION = "gazebench.tokenizer", 2


class TokenizerSettings(Settings):
    """What a tokenizer's config holds beside its main channel's settings."""

    name: str = "custom"
    events: str | None = None  # the interface that it brings, which the caller makes
    state: dict[str, Any] | None = None  # the settings of a channel to go first


@dataclass(frozen=True)
class Tokenizer:
    """Each event emits one token from each channel in turn. Channels have separate ranges of ids."""

    name: str
    channels: tuple[Channel, ...]
    interface: EventInterface  # finds the events of a recording that is passed in their place
    fitted: bool = False
    own_events: bool = False  # its bins were chosen for these events, so it refuses others

    def __post_init__(self) -> None:
        if len(self.channels) > 1 and any(channel.continuous for channel in self.channels):
            raise ConfigError(f"tokenizer {self.name}: continuous values cannot be mixed with tokens")
        if self.vocab_size > MAX_VOCABULARY:
            raise ConfigError(
                f"tokenizer {self.name}: a vocabulary of {self.vocab_size:,} is over the limit of "
                f"{MAX_VOCABULARY:,}. Lower its grid, k, rings or sectors."
            )

    @classmethod
    def from_config(cls, config: Mapping[str, Any], interface: EventInterface | None = None) -> Tokenizer:
        """From one flat map: `TokenizerSettings`, and the settings of the main channel."""
        main = dict(config)
        own = build(TokenizerSettings, take(main, TokenizerSettings), "tokenizer")
        channels = [channel_from_config(own.state, "tokenizer.state")] if own.state else []
        channels.append(channel_from_config(main, "tokenizer"))
        return cls(own.name, tuple(channels), interface or IVT(), own_events=bool(own.events))

    @property
    def continuous(self) -> bool:
        return self.channels[0].continuous

    @property
    def learns(self) -> bool:
        """Whether it must be fitted before use."""
        return any(channel.learns for channel in self.channels)

    @property
    def vocab_size(self) -> int:
        """Ids are below this. It is 0 for a continuous tokenizer."""
        return 0 if self.continuous else sum(channel.size for channel in self.channels)

    @property
    def pad_id(self) -> int:
        """One past the last id, so an embedding table needs `vocab_size + 1` rows."""
        return self.vocab_size

    def causal(self) -> Tokenizer:
        """The same fitted tokenizer with nothing that looks ahead: itself, if it has nothing."""
        interface = self.interface.causal()
        return self if interface == self.interface else replace(self, interface=interface)

    def with_interface(self, interface: EventInterface) -> Tokenizer:
        """The same fitted tokenizer on other events, unless it brings its own."""
        if self.own_events:
            self._require_own(interface)
        return replace(self, interface=interface)

    def fit(self, training: Any, seed: int = 0) -> Tokenizer:
        """A fitted copy, from what `encode` takes or a list of those."""
        events = [self._events(source) for source in one_or_many(training)] if self.learns else []
        channels = tuple(channel.fit(events, seed) for channel in self.channels)
        return replace(self, channels=channels, fitted=True)

    def encode(self, source: Any) -> Tokens:
        """From events, or from a recording or anything that `as_recording` takes."""
        self._require_fit()
        events = self._events(source)
        slots, count = encode_in_turn(self.channels, events), len(self.channels)
        rows = np.flatnonzero(slots.emitted)
        return Tokens(
            events=events,
            values=slots.values[rows],
            known_at_ms=slots.known_at_ms[rows],
            event_index=(rows // count).astype(np.int32),
            channel=(rows % count).astype(np.int8),
            feature_deg=slots.feature_deg[rows].astype(np.float32),
            status=slots.status[count - 1 :: count],
            make_causal=self._causal_encoding(events),
        )

    def live(self, interval_ms: float) -> LiveTokenizer:
        """For samples as they come, from a tracker that takes one every `interval_ms`."""
        self._require_fit()
        return live_tokenizer(self.channels, self.interface.causal(), interval_ms)

    def decode(self, ids: ArrayLike) -> np.ndarray:
        """The feature in degrees, right and up, that each id stands for. Padding and outside give NaN."""
        self._require_fit()
        ids = np.asarray(ids)
        quantizer = self.channels[0].quantizer
        if self.continuous and isinstance(quantizer, Standardised):
            return quantizer.restore_deg(ids)
        self._require_ids(ids)
        table = np.concatenate([*(channel.centres_deg() for channel in self.channels), [[np.nan, np.nan]]])
        return table[ids.astype(int)]

    def ends_event(self, ids: ArrayLike) -> np.ndarray:
        """Which tokens are an event's last: those of the last channel."""
        return self._channel_of(np.asarray(ids)) == len(self.channels) - 1

    def rebuild(
        self, tokens: Tokens | ArrayLike, event_ms: ArrayLike | None = None, start_deg: ArrayLike = (0, 0)
    ) -> Recording:
        """The gaze path that best fits the tokens, as a recording with one sample for each event.

        `Tokens` bring their times and gaps. For ids alone, `event_ms` is the time from an event to the next,
        as one number or one for each token; for ticks it defaults to their period. A path starts at
        `start_deg`, unless a channel holds positions.
        """
        if isinstance(tokens, Tokens):
            values, event_index = tokens.values, tokens.event_index
            time_ms, segment = tokens.events.time_ms, tokens.events.segment
            zero_ns = tokens.events.recording.start_ns
        else:
            values, event_index, time_ms = self._as_events(np.asarray(tokens), event_ms)
            segment, zero_ns = np.zeros(len(time_ms), int), 0
        decoded = Decoded(values, self.decode(values), self._channel_of(values), event_index)
        yaw_deg, pitch_deg = fit_path(self.channels, decoded, time_ms, segment, start_deg).T
        path = make_recording(time_ms, yaw_deg, pitch_deg.clip(-90, 90), id="rebuilt")
        return replace(path, start_ns=zero_ns + path.start_ns)

    def _as_events(self, ids: np.ndarray, event_ms: ArrayLike | None) -> tuple[np.ndarray, ...]:
        """The ids of whole events without padding, the event of each, and the events' times."""
        if event_ms is None:
            if type(self.interface) is not Tick:
                raise ConfigError(
                    f"The ids of {self.interface.name} events hold no times. Pass the Tokens, or event_ms."
                )
            event_ms = self.interface.period_ms
        ends, event_ms = self.ends_event(ids), np.asarray(event_ms, float)
        if ends.ndim != 1 or event_ms.shape not in ((), ends.shape):
            raise ConfigError("rebuild takes one sequence of ids, and one event_ms or one for each id.")
        lasts_ms = np.broadcast_to(event_ms, ends.shape)[ends]
        if not (np.isfinite(lasts_ms) & (lasts_ms > 0)).all():
            raise ConfigError("event_ms must be above 0.")
        event_index = np.cumsum(ends) - ends
        keep = (event_index < len(lasts_ms)) & (self._channel_of(ids) != len(self.channels))
        return ids[keep], event_index[keep], np.cumsum(lasts_ms) - lasts_ms

    def _channel_of(self, ids: np.ndarray) -> np.ndarray:
        """Padding is one past the last channel."""
        if self.continuous:
            return np.zeros(ids.shape[:-1], int)
        self._require_ids(ids)
        return np.cumsum([channel.size for channel in self.channels]).searchsorted(ids, side="right")

    def save(self, path: str | Path) -> None:
        """Write a small JSON file that `load_tokenizer` reads."""
        write_text(Path(path), json.dumps(self.to_json()))

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "fitted": self.fitted,
            "own_events": self.own_events,
            "interface": describe(self.interface),
            "channels": [channel_to_json(channel) for channel in self.channels],
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Tokenizer:
        if saved["format"] != FORMAT:
            raise ValueError(f"its format is {saved['format']!r}")
        if saved["format_version"] > FORMAT_VERSION:
            raise ValueError(f"format version {saved['format_version']} needs a later gazebench")
        channels = tuple(channel_from_json(channel) for channel in saved["channels"])
        interface = part_from_json(saved["interface"], EventInterface)
        # In format 1, only tokenizers on ticks brought their own events.
        own_events = saved["own_events"] if saved["format_version"] > 1 else isinstance(interface, Tick)
        return cls(saved["name"], channels, interface, saved["fitted"], own_events)

    def _events(self, source: Any) -> Events:
        if not isinstance(source, Events):
            return self.interface.events_of(as_recording(source))
        # Ticks are known at once, so a tokenizer made for them would quietly do much worse on other events.
        if self.own_events or isinstance(self.interface, Tick):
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

    def _require_ids(self, ids: np.ndarray) -> None:
        if ids.size and (ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() > self.pad_id):
            raise ConfigError(f"{self.name} decodes whole ids from 0 to {self.pad_id}")

    def _require_fit(self) -> None:
        if self.learns and not self.fitted:
            raise ConfigError(
                f"{self.name} learns from data: use `tokenizer = tokenizer.fit(recordings)` first"
            )


def one_or_many(sources: Any) -> Iterable[Any]:
    """A list of recordings as it is, and a single one in a list."""
    return sources if isinstance(sources, Sequence | Iterator) else [sources]


def load_tokenizer(path: str | Path) -> Tokenizer:
    """Read a saved tokenizer. It runs no code: import the module of a part of your own first."""
    try:
        return Tokenizer.from_json(json.loads(Path(path).read_bytes()))
    except (ValueError, LookupError, TypeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise StoreError(f"{path} does not open as a tokenizer: {cause}") from None
