"""What a model is to the rest of gazebench. A `Learner` fits and loads one; its class says what it can do."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from gazebench.data.frames import as_recording
from gazebench.data.recording import Recording
from gazebench.errors import ConfigError, DataError
from gazebench.events import Events
from gazebench.models.files import write_model
from gazebench.models.forecast import Forecast, check_horizon
from gazebench.models.live import Live
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.settings import Settings, import_path
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Clock, Sequences, Tokenizer, Tokens, recording_times

if TYPE_CHECKING:
    from torch import nn

    from gazebench.models.forecaster import Forecaster


DEFAULT_MODEL = "transformer"  # what a config says when the user has chosen none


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


class ModuleInputs(NamedTuple):
    """What `model.module()` reads of a recording, one row at a time. Nothing in it looks ahead."""

    values: np.ndarray
    time_ms: np.ndarray
    known_at_ms: np.ndarray
    sequence: np.ndarray  # a state rests on the rows of one sequence alone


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
        if type(self) is not type(start.learner) and self.name != DEFAULT_MODEL:
            chosen["kind"] = import_path(type(self))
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

    def save(self, folder: str | Path) -> None:
        """Write a folder that `gazebench.load_model` and `model.init=` open."""
        write_model(Path(folder).expanduser(), self.learner, self.tokenizer, self.saved)

    def live(self, interval_ms: float) -> Live:
        """The model on samples as they come, from a tracker that gives one every `interval_ms`."""
        return Live(self.tokenizer.live(interval_ms))

    # What follows is for the subclasses that can.

    def embed(
        self, recording: Any, times_ms: ArrayLike | None = None, clock: Clock | None = None
    ) -> np.ndarray:
        raise self._lacks("states")

    def embed_windows(self, recording: Any, start_ms: ArrayLike, end_ms: ArrayLike) -> np.ndarray:
        raise self._lacks("states")

    def forecast(
        self, recording: Any, times_ms: ArrayLike, horizon_ms: float = 200, clock: Clock | None = None
    ) -> Forecast:
        raise self._lacks("states to forecast from")

    def generate(self, seconds: float = 10, seed: int = 0) -> Recording:
        """New gaze, like that which the model learnt from."""
        raise self._lacks("way to generate gaze")

    def module(self) -> "nn.Module":
        """A copy of the network, to use or fine-tune in your own code."""
        raise self._lacks("network")

    def _lacks(self, what: str) -> ConfigError:
        return ConfigError(f"The model {self.learner.name} has no {what}. Train one with model=transformer.")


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

    @property
    def context_len(self) -> int:
        """How many rows of `module_inputs` a state rests on."""
        raise NotImplementedError

    def module_inputs(self, recording: Recording) -> ModuleInputs:
        tokens = self.tokenizer.causal().encode(recording)
        return ModuleInputs(tokens.values, tokens.time_ms, tokens.known_at_ms, tokens.sequence)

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
        return model.states_at(recording, np.ravel(recording_times(recording, times_ms, clock)))[0]

    def embed_windows(self, recording: Any, start_ms: ArrayLike, end_ms: ArrayLike) -> np.ndarray:
        """One vector for each window, from its gaze alone. Times count from the first sample."""
        model, recording = self._reading(recording)
        starts, ends = np.broadcast_arrays(*np.atleast_1d(start_ms, end_ms))
        if not (ends > starts).all():
            raise DataError("Each window's end_ms must be after its start_ms.")
        last_ms = 1000 * recording.duration_s
        if (outside := (starts > last_ms) | (ends <= 0)).any():
            raise DataError(
                f"The window from {starts[outside][0]:.0f} to {ends[outside][0]:.0f} ms is outside the "
                f"recording. Times count from its first sample, so it runs from 0 to {last_ms:.0f} ms."
            )
        return model.pool([recording.between(start, end) for start, end in zip(starts, ends, strict=True)])

    def forecast(
        self, recording: Any, times_ms: ArrayLike, horizon_ms: float = 200, clock: Clock | None = None
    ) -> Forecast:
        """Where gaze will be `horizon_ms` after each time, from the gaze up to that time."""
        check_horizon(horizon_ms)
        model, recording = self._reading(recording)
        return model.forecast_at(recording, np.ravel(recording_times(recording, times_ms, clock)), horizon_ms)

    def forecast_at(self, recording: Recording, times_ms: np.ndarray, horizon_ms: float) -> Forecast:
        """Times are on the recording's clock. A model with its own head overrides this and `forecasts`."""
        forecaster = self.forecaster
        return forecaster.predict(
            recording.trace(), times_ms, *self.states_at(recording, times_ms), horizon_ms
        )

    @property
    def forecasts(self) -> bool:
        return "forecaster" in self.saved.facts

    @cached_property
    def forecaster(self) -> "Forecaster":
        from gazebench.models.forecaster import Forecaster

        if "forecaster" not in self.saved.facts:
            raise ConfigError(
                "This model was saved without a forecaster, which forecasts and generates gaze. Run its job "
                "with eval=forecast, or fit one with `model = model.with_forecaster(train, validation)`."
            )
        return Forecaster(self.saved)

    def with_forecaster(
        self, train: Sequence[Any], validation: Sequence[Any], seed: int = 0, max_steps: int = 1000
    ) -> Self:
        """This model with a forecaster that has learnt from these recordings. Its states stay as they are."""
        from gazebench.models.forecaster import fit_forecaster

        train, validation = ([as_recording(source) for source in part] for part in (train, validation))
        head = fit_forecaster(self.states_at, train, validation, seed, max_steps)
        origins = self.trained_on | {recording.origin for recording in train if recording.origin}
        model = copy.copy(self)
        vars(model).pop("forecaster", None)
        facts = self.saved.facts | head.facts | {"trained_on": sorted(origins)}
        model.saved = Bundle(self.saved.arrays | head.arrays, facts)
        return model

    def _token_states(self, recording: Any) -> np.ndarray:
        tokens = self.tokenizer.encode(recording).causal()
        return self.states_at(tokens.events.recording, tokens.known_at_ms)[0]

    def _reading(self, source: Any) -> tuple[Self, Recording]:
        """The recording that a user passed, and this model on the interface of their events, if any."""
        if isinstance(source, Events):
            return self.with_tokenizer(self.tokenizer.with_interface(source.interface)), source.recording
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
        last, age_ms = latest_token(tokens, times_ms)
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


def latest_token(tokens: Tokens | ModuleInputs, times_ms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The last of these causal tokens that is known at each time, and its age in ms; or -1 and NaN.

    Age runs from the token's event, so it includes the wait until the token was known.
    """
    last = np.searchsorted(tokens.known_at_ms, times_ms, side="right") - 1
    return last, times_ms - np.append(tokens.time_ms, np.nan)[last]
