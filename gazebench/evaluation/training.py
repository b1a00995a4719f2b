"""Models by content: each is trained once, whichever job asks for it first."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gazebench.data.recording import Recording
from gazebench.data.splits import TRAIN, VALIDATION
from gazebench.evaluation.keys import fingerprint, learner_key
from gazebench.evaluation.stream import Stream
from gazebench.models.learner import Learner, Model, TrainingData
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.store.bundle import Bundle
from gazebench.store.cache import Cache
from gazebench.store.keys import digest

Weights = str | tuple[float, ...]  # "size", "equal", or a number for each source


@dataclass(frozen=True)
class Training:
    """One model that a job needs."""

    learner: Learner
    trainer: TrainerSettings
    seed: int
    data: TrainingData
    start: Model | None = None

    def on(self, data: TrainingData) -> Training:
        return replace(self, data=data)

    def with_data(self, name: str, **changes: Any) -> Training:
        """The same model, trained on changed data. `name` is a word for the change."""
        return self.on(replace(self.data, name=f"{self.data.name}-{name}", **changes))

    @cached_property
    def key(self) -> str:
        data = self.data
        if self.learner.reads_tokens:
            inputs = [digest(*vars(sequences).values()) for sequences in data.train + data.validation]
            inputs.append(str(data.tokenizer.vocab_size))
        else:
            inputs = list(map(fingerprint, data.train_recordings + data.validation_recordings))
        return digest(
            learner_key(self.learner),
            self.learner.trainer_key(self.trainer),
            [inputs, data.shares, self.seed, self.start and self.start.saved.checksum()],
        )

    def model(self, cache: Cache, progress: bool = False) -> Model:
        def fit() -> Bundle:
            return self.learner.fit(
                self.data,
                self.trainer,
                self.seed,
                start=self.start,
                checkpoint=cache.folder / "unfinished" / f"{self.key}.safetensors",
                progress=f"Training on {self.data.name}" if progress else None,
            )

        saved = cache.get_or_make("models", self.key, fit, again=self.trainer.must_run)
        recordings = self.data.train_recordings + self.data.validation_recordings
        origins = {recording.origin for own in recordings for recording in own if recording.origin}
        facts = {"trained_on": sorted(origins.union(self.start.trained_on if self.start else ()))}
        return self.learner.load(Bundle(saved.arrays, saved.facts | facts), self.data.tokenizer, self.trainer)


def _valid_seconds(recordings: list[Recording]) -> int:
    return round(sum(own.valid.sum() * own.interval_ms for own in recordings) / 1000)


def training_data(stream: Stream, weights: Weights = "size", *, reads_tokens: bool = True) -> TrainingData:
    """A source's size is its tokens or, for a learner that reads none, its seconds of valid gaze."""
    names = [corpus.name for corpus in stream.corpora]
    train = [stream.sequences(TRAIN, name) for name in names]
    recordings = [stream.recordings(TRAIN, name) for name in names]
    if weights == "size":
        sizes = map(len, train) if reads_tokens else map(_valid_seconds, recordings)
        weights = tuple(max(1, size) for size in sizes)
    elif isinstance(weights, str):
        weights = (1,) * len(names)
    return TrainingData(
        tokenizer=stream.tokenizer,
        train=train,
        validation=[stream.sequences(VALIDATION, name) for name in names],
        shares=[weight / sum(weights) for weight in weights],
        train_recordings=recordings,
        validation_recordings=[stream.recordings(VALIDATION, name) for name in names],
        name=stream.name,
    )
