"""What a model is to the rest of gazebench. A `Learner` fits and loads one; its class says what it can do."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.frames import as_recording
from gazebench.data.recording import Recording
from gazebench.errors import ConfigError, DataError
from gazebench.events import Events
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.settings import Settings
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Sequences, Tokenizer
from gazebench.tokenizers.tokens import Clock


@dataclass(frozen=True)
class TrainingData:
    """Each list has one entry for each source dataset."""

    tokenizer: Tokenizer  # fitted
    train: list[Sequences]
    validation: list[Sequences]
    shares: list[float]  # of the training draws; they sum to 1
    train_recordings: list[list[Recording]]  # the same splits, for a learner that reads gaze itself
    validation_recordings: list[list[Recording]]
    name: str = "model"  # such as "gear" or "gear-shuffled", for the names of files


class Learner(Settings):
    """Subclass this for a kind of model. Its fields are the settings under `model.`."""

    name: str
    init: str | None = None  # a run's folder or "pretrained", which `fit` is given as `start`

    reads_tokens: ClassVar[bool] = True  # False: it reads the recordings, so they key its cached models

    def check(self, tokenizer: Tokenizer) -> None:
        """Raise a `ConfigError` for what does not go together. No data has been read yet."""

    def ready(self) -> "Model | None":
        """A finished model that needs no training, if this learner names one."""
        return None

    def trainer_key(self, trainer: TrainerSettings) -> dict[str, Any]:
        """What of `trainer` decides the model, with the kind of device that it would really use."""
        from gazebench.models.devices import pick_device

        return trainer.model_dump(mode="json") | {"accelerator": pick_device(trainer.accelerator).type}

    def continuing(self, start: "Model") -> "Learner":
        """The learner that fine-tunes `start`: its own. Settings that ask for another model are refused."""
        ours, theirs = (learner.model_dump(exclude={"name", "init"}) for learner in (self, start.learner))
        fields = type(self).model_fields
        chosen = {name: value for name, value in ours.items() if value != fields[name].default}
        if conflicts := [name for name, value in chosen.items() if theirs.get(name) != value]:
            asked = " ".join(f"model.{name}={chosen[name]}" for name in conflicts)
            raise ConfigError(
                f"model.init={self.init} holds the model {start.learner.name} {theirs}, which does not have "
                f"{asked}. Fine-tuning keeps the architecture, so leave the model's other settings out."
            )
        return start.learner.model_copy(update={"init": self.init})

    def fit(
        self,
        data: TrainingData,
        trainer: TrainerSettings,
        seed: int,
        *,
        start: "Model | None" = None,
        checkpoint: Path | None = None,
        progress: str | None = None,
    ) -> Bundle:
        """What was learnt, as arrays with JSON facts.

        A long training keeps its state in the file `checkpoint`, and resumes from it. `progress` labels a
        progress bar. Results record the facts "curve", "best_step", "steps", "undertrained" and "device".
        """
        raise NotImplementedError

    def load(self, saved: Bundle, tokenizer: Tokenizer, trainer: TrainerSettings | None = None) -> "Model":
        """The model that `fit` returned as `saved`, on the device that `trainer` asks for."""
        raise NotImplementedError


class Model:
    """A trained model with its tokenizer."""

    def __init__(self, learner: Learner, tokenizer: Tokenizer, saved: Bundle) -> None:
        self.learner, self.tokenizer, self.saved = learner, tokenizer, saved

    @property
    def trained_on(self) -> frozenset[str]:
        """The origins of the recordings that it, and any model that it started from, learnt from."""
        return frozenset(self.saved.facts.get("trained_on", ()))

    def with_tokenizer(self, tokenizer: Tokenizer) -> Self:
        """The same model behind the same tokenizer on another event interface."""
        model = copy.copy(self)
        model.tokenizer = tokenizer
        return model

    def embed(
        self, recording: Any, times_ms: ArrayLike | None = None, clock: Clock | None = None
    ) -> np.ndarray:
        raise ConfigError(f"The model {self.learner.name} has no states. Train one with model=transformer.")


class TokenScorer(Model):
    """Predicts each token from those before it in its sequence."""

    def bits(self, sequences: Sequences) -> np.ndarray:
        """Each token's loss."""
        raise NotImplementedError

    def errors(self, sequences: Sequences) -> np.ndarray:
        """Each continuous value minus its prediction, shape (n, 2)."""
        raise NotImplementedError

    def score(self, recording: Any) -> np.ndarray:
        """The loss in bits of each token of `tokenizer.encode(recording)`. No short sequence is dropped."""
        sequences = Sequences.of([self.tokenizer.encode(recording)])
        return self.bits(sequences) if len(sequences) else np.empty(0)


class Embedder(Model):
    """Turns gaze into vectors of `width` numbers."""

    @property
    def width(self) -> int:
        raise NotImplementedError

    def states_at(self, recording: Recording, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The state that a live system would have at each time, and the age in ms of its latest input.

        Times are on the recording's clock. Where nothing is known yet, states are zeros and ages NaN.
        """
        raise NotImplementedError

    def pool(self, windows: Sequence[Recording]) -> np.ndarray:
        """One vector for each window, from that window alone: shape (n, width)."""
        raise NotImplementedError

    def untrained(self, seed: int) -> Self:
        """The same architecture as it was before training."""
        raise NotImplementedError

    def embed(
        self, recording: Any, times_ms: ArrayLike | None = None, clock: Clock | None = None
    ) -> np.ndarray:
        """The state at each time, from the gaze up to then. Without times, the state after each token."""
        if times_ms is None:
            return self._token_states(recording)
        model, recording = self._reading(recording)
        return model.states_at(recording, _on_recording_clock(recording, times_ms, clock))[0]

    def embed_windows(self, recording: Any, start_ms: ArrayLike, end_ms: ArrayLike) -> np.ndarray:
        """One vector for each window, from its gaze alone. Times count from the first sample."""
        model, recording = self._reading(recording)
        starts, ends = np.broadcast_arrays(*np.atleast_1d(start_ms, end_ms))
        if not (ends > starts).all():
            raise DataError("Each window's end_ms must be after its start_ms.")
        return model.pool([recording.between(start, end) for start, end in zip(starts, ends, strict=True)])

    def _token_states(self, recording: Any) -> np.ndarray:
        tokens = self.tokenizer.encode(recording)
        return self.states_at(tokens.events.recording, tokens.known_at_ms)[0]

    def _reading(self, source: Any) -> tuple[Self, Recording]:
        """The recording that a user passed, and this model on the interface of their events, if any."""
        if isinstance(source, Events):
            return self.with_tokenizer(replace(self.tokenizer, interface=source.interface)), source.recording
        return self, as_recording(source)


class TokenEmbedder(Embedder):
    """An embedder that has a state after each token."""

    def states(self, sequences: Sequences, index: np.ndarray) -> np.ndarray:
        """The state after each of the tokens `index`, shape (len(index), width); zeros for -1."""
        raise NotImplementedError

    def mean_states(self, sequences: Sequences, last: np.ndarray, length: np.ndarray) -> np.ndarray:
        """The mean state over the `length` tokens up to each `last`, which lie in one sequence."""
        raise NotImplementedError

    def states_at(self, recording: Recording, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tokens = self.tokenizer.causal().encode(recording)
        last = np.searchsorted(tokens.known_at_ms, times_ms, side="right") - 1
        # Age runs from the token's event, so it includes the wait until the token was known.
        age_ms = times_ms - np.append(tokens.time_ms, np.nan)[last]
        return self.states(Sequences.of([tokens]), last), age_ms

    def pool(self, windows: Sequence[Recording]) -> np.ndarray:
        """The mean state over each window's tokens; zeros for a window without any."""
        sequences = Sequences.of([self.tokenizer.encode(window) for window in windows])
        lengths = sequences.lengths
        means = self.mean_states(sequences, np.cumsum(lengths) - 1, lengths)
        shares = lengths / np.bincount(sequences.recording, lengths)[sequences.recording]
        pooled = np.zeros((len(windows), self.width), np.float32)
        np.add.at(pooled, sequences.recording, means * shares[:, None])
        return pooled

    def _token_states(self, recording: Any) -> np.ndarray:
        tokens = self.tokenizer.encode(recording)
        return self.states(Sequences.of([tokens]), np.arange(len(tokens)))


def _on_recording_clock(recording: Recording, times_ms: ArrayLike, clock: Clock | None) -> np.ndarray:
    times, start_ms = np.atleast_1d(np.asarray(times_ms, float)), recording.start_ns / 1e6
    if clock not in ("recording", "device") and (clock or start_ms):
        raise ConfigError(f"The first sample is at {start_ms:.0f} ms on the device's clock. Pass clock=.")
    return times - start_ms if clock == "device" else times
