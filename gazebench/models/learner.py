"""What a model is to the rest of gazebench. A `Learner` fits and loads one; its class says what it can do."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
lazy from torch import nn

from gazebench.data.recording import Recording
from gazebench.errors import ConfigError
from gazebench.models.files import write_model
from gazebench.models.forecast import Forecast
from gazebench.models.live import Live
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.settings import Settings, import_path
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Clock, Sequences, Tokenizer
lazy from gazebench.models.devices import pick_device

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

    @property
    def sources(self) -> list[tuple[list[Recording], list[Recording]]]:
        """Each one's training and validation recordings."""
        return list(zip(self.train_recordings, self.validation_recordings, strict=True))


class Learner(Settings):
    """Subclass this for a kind of model. Its fields are the settings under `model.`."""

    name: str
    init: str | None = None  # a run's folder or "pretrained", which `fit` is given as `start`

    reads_tokens: ClassVar[bool] = True  # False: it reads the recordings, so they key its cached models

    def check(self, tokenizer: Tokenizer) -> None:
        """Raise a `ConfigError` for what does not go together. No data has been read yet."""

    def ready(self) -> Model | None:
        """A finished model that needs no training, if this learner names one."""
        return None

    def trainer_key(self, trainer: TrainerSettings) -> dict[str, Any]:
        """What of `trainer` decides the model, with the kind of device that it would really use."""
        return trainer.model_dump(mode="json") | {"accelerator": pick_device(trainer.accelerator).type}

    def continuing(self, start: Model) -> Learner:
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

    def require_continues(self, start: Model) -> None:
        """Refuse to fine-tune `start` with any other learner than `continuing` gives."""
        if self.continuing(start).model_dump(exclude={"name"}) != self.model_dump(exclude={"name"}):
            raise ConfigError(
                f"To fine-tune the model {start.learner.name}, fit with `learner.continuing(start)`."
            )

    def fit(
        self,
        data: TrainingData,
        trainer: TrainerSettings,
        seed: int,
        *,
        start: Model | None = None,
        checkpoint: Path | None = None,
        progress: str | None = None,
    ) -> Bundle:
        """What was learnt, as arrays with JSON facts.

        A long training keeps its state in the file `checkpoint`, and resumes from it. `progress` labels a
        progress bar. Results record the facts "curve", "best_step", "steps", "undertrained" and "device".
        """
        raise NotImplementedError

    def load(self, saved: Bundle, tokenizer: Tokenizer, trainer: TrainerSettings | None = None) -> Model:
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

    def generate(self, seconds: float = 10, seed: int = 0, blinks: bool = True) -> Recording:
        """New gaze, like that which the model learnt from. Without `blinks`, every sample is valid."""
        raise self._lacks("way to generate gaze")

    def module(self) -> nn.Module:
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
