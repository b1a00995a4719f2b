"""Models by content: each is trained once, whichever job asks for it first."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gazebench.data.splits import TRAIN, VALIDATION
from gazebench.models.ngram import NgramModel
from gazebench.models.settings import NgramSettings, TransformerSettings
from gazebench.pipeline.job import Job
from gazebench.pipeline.streams import Stream
from gazebench.store.bundle import Bundle
from gazebench.store.cache import Cache
from gazebench.store.keys import code_digest, digest
from gazebench.tokenizers import Sequences

if TYPE_CHECKING:
    from gazebench.models.neural import NeuralModel

MODEL_CODE = ("models/*.py", "tokenizers/tokens.py", "pipeline/training.py")


@dataclass(frozen=True)
class Training:
    """One model that a job needs."""

    job: Job
    label: str
    train: Sequences
    validation: Sequences

    def key(self) -> str:
        job = self.job
        return digest(
            code_digest(*MODEL_CODE),
            *vars(self.train).values(),
            *vars(self.validation).values(),
            job.tokenizer.vocab_size,
            job.model.model_dump(exclude={"name"}),
            job.trainer.model_dump(exclude={"accelerator"}),
            job.seed,
        )

    def bundle(self, cache: Cache, progress: bool) -> Bundle:
        job = self.job
        facts: dict[str, Any] = {"settings": job.model.model_dump(), "vocab_size": job.tokenizer.vocab_size}
        if not isinstance(job.model, TransformerSettings):
            return Bundle(vars(self.train), facts | {"kind": "ngram"})
        settings = job.model

        def train() -> Bundle:
            from gazebench.models.training import train_transformer

            label = self.label if progress else None
            weights, history = train_transformer(
                self.train, self.validation, job.tokenizer.vocab_size, settings, job.trainer, job.seed, label
            ).to_saved()
            return Bundle(weights, facts | history | {"kind": "transformer"})

        return cache.get_or_make("models", self.key(), train)


def trainings(job: Job, streams: list[Stream]) -> dict[str, Training]:
    """The `source` model, and where the job needs them the target's `reference` and the `shuffled` one."""
    if not job.eval.transfer:
        return {}

    def on(stream: Stream) -> Training:
        return Training(
            job, f"Training on {stream.corpus.name}", stream.sequences(TRAIN), stream.sequences(VALIDATION)
        )

    source = on(streams[0])
    needed = {"source": source}
    if job.target and not job.whole_target and not job.tokenizer.continuous:
        needed["reference"] = on(streams[1])
    if job.eval.order and not job.tokenizer.continuous:
        shuffled = (source.train.shuffled(job.seed), source.validation.shuffled(job.seed))
        needed["shuffled"] = Training(job, f"{source.label}, shuffled", *shuffled)
    return needed


def open_model(bundle: Bundle, accelerator: str = "auto") -> "NgramModel | NeuralModel":
    facts = bundle.facts
    if facts["kind"] == "ngram":
        return NgramModel(NgramSettings(**facts["settings"]), facts["vocab_size"], Sequences(**bundle.arrays))
    from gazebench.models.neural import NeuralModel

    settings = TransformerSettings(**facts["settings"])
    return NeuralModel.from_saved(settings, facts["vocab_size"], bundle.arrays, facts, accelerator)
