"""Models by content: each is trained once, whichever job asks for it first."""

from dataclasses import dataclass

from gazebench.data.splits import TRAIN, VALIDATION
from gazebench.models.learner import TrainingData
from gazebench.pipeline.job import Job
from gazebench.pipeline.streams import Stream
from gazebench.store.bundle import Bundle
from gazebench.store.cache import Cache
from gazebench.store.keys import code_digest, digest
from gazebench.tokenizers import Sequences, Tokenizer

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
            job.model.trainer_key(job.trainer),
            job.seed,
        )

    def bundle(self, tokenizer: Tokenizer, cache: Cache, progress: bool) -> Bundle:
        job, key = self.job, self.key()
        data = TrainingData(tokenizer, [self.train], [self.validation], [1.0], [], [])
        label, checkpoint = self.label if progress else None, cache.folder / f"unfinished/{key}.safetensors"
        return cache.get_or_make(
            "models",
            key,
            lambda: job.model.fit(data, job.trainer, job.seed, checkpoint=checkpoint, progress=label),
        )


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
