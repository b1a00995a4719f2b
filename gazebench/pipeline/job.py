"""What a job is, and its key."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gazebench.data.corpus import Corpus
from gazebench.data.splits import SplitSettings
from gazebench.errors import ConfigError, DataError
from gazebench.evaluation.keys import fingerprint, learner_key, model_key, part_key, tokenizer_key
from gazebench.evaluation.selection import EvalSettings
from gazebench.evaluation.training import Weights
from gazebench.events import EventInterface
from gazebench.models.learner import Learner, Model
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.models.transformer import TransformerSettings
from gazebench.store.keys import digest, module_digest
from gazebench.tokenizers import Fitted, Tokenizer
from gazebench.trained import load_model


@dataclass(frozen=True)
class Job:
    """One model, trained on the sources and evaluated. Their event interface is the tokenizer's."""

    source: Corpus | Sequence[Corpus]
    tokenizer: Tokenizer
    target: Corpus | None = None
    target_interface: EventInterface | None = None  # None is the source's
    whole_target: bool = False  # score all of the target, and train nothing on it
    codebook_corpus: Corpus | None = None  # when the codebook names a third dataset
    model: Learner = field(default_factory=TransformerSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    split: SplitSettings = field(default_factory=SplitSettings)
    eval: EvalSettings = field(default_factory=lambda: EvalSettings.named("transfer"))
    source_weights: Weights = "size"  # each source's share of the training draws
    min_events: int = 20
    seed: int = 0

    def __post_init__(self) -> None:
        check_parts(self.tokenizer, self.target_interface, self.model, self.eval, self.whole_target)
        check_weights(self.source_weights, len(self.sources))
        _require_distinct(self.sources)

    @property
    def sources(self) -> list[Corpus]:
        return [self.source] if isinstance(self.source, Corpus) else list(self.source)

    @property
    def corpora(self) -> list[Corpus]:
        return [*self.sources, self.target] if self.target else self.sources

    @cached_property
    def ready(self) -> Model | None:
        """The model, if it comes trained."""
        return self.model.ready() if self.eval.uses_model else None

    @cached_property
    def start(self) -> Model | None:
        """The model that is fine-tuned, if any."""
        if not (self.model.init and self.eval.uses_model):
            return None
        if self.ready:
            raise ConfigError(f"model={self.model.name} trains nothing, so it takes no model.init.")
        return load_model(self.model.init, "cpu")

    @cached_property
    def learner(self) -> Learner:
        return self.model.continuing(self.start) if self.start else self.model

    def key(self) -> str:
        corpora = [*self.sources, self.target, self.codebook_corpus]
        given = self.ready or self.start
        return digest(
            module_digest("gazebench.pipeline.run"),
            [corpus and _corpus_key(corpus) for corpus in corpora],
            tokenizer_key(self.tokenizer),
            self.target and part_key(self.target_interface or self.tokenizer.interface),
            [self.learner.name, learner_key(self.learner), given and model_key(given)],
            self.start and tokenizer_key(self.start.tokenizer),
            [self.eval.name, self.eval.split, *map(part_key, self.eval.evaluations)],
            [self.trainer.model_dump(mode="json"), self.split.model_dump()],
            [self.whole_target, self.source_weights, self.min_events, self.seed],
        )

    def about(self) -> dict[str, Any]:
        """The names of its parts. A model that reads the samples has no tokenizer to name."""
        reads_tokens, interface = self.learner.reads_tokens, self.tokenizer.interface
        answers = self.eval.answers(has_target=bool(self.target))
        return {
            "source": "+".join(corpus.name for corpus in self.sources),
            "sources": [corpus.name for corpus in self.sources],
            "target": self.target and self.target.name,
            "event_interface": interface.name,
            "target_event_interface": self.target and (self.target_interface or interface).name,
            "tokenizer": self.tokenizer.name if reads_tokens else "samples",
            "vocab_size": self.tokenizer.vocab_size if reads_tokens else 0,
            "model": self.learner.name,
            "eval": self.eval.name,
            "answer": (answers[0].family or answers[0].name) if answers else None,
            "scored": self.eval.split,
            "seed": self.seed,
            "fold": self.split.fold,
            "folds": self.split.folds,
            "simulated": any(corpus.simulated for corpus in self.corpora),
        }


def codebook_policy(tokenizer: Tokenizer) -> str:
    fitted = [channel.quantizer for channel in tokenizer.channels if isinstance(channel.quantizer, Fitted)]
    return fitted[-1].codebook if fitted else "source"


def check_parts(
    tokenizer: Tokenizer,
    target_interface: EventInterface | None,
    model: Learner,
    evaluations: EvalSettings,
    whole_target: bool,
) -> None:
    """Refuse settings that do not go together. This needs no data."""
    model.check(tokenizer)
    if target_interface:
        tokenizer.with_interface(target_interface)
    if whole_target and codebook_policy(tokenizer) == "pooled":
        raise ConfigError(
            "tokenizer.codebook=pooled needs target training data; target.split=all leaves none."
        )
    if whole_target and evaluations.split == "validation":
        raise ConfigError(
            "target.split=all makes all of the target test data, so it has no validation data to score. "
            "Choose settings with target.split=test, or with target=none."
        )


def check_weights(weights: Weights, sources: int) -> None:
    if weights in ("size", "equal"):
        return
    if isinstance(weights, str) or len(weights) != sources or not all(0 < weight < 1e9 for weight in weights):
        raise ConfigError(
            f"source_weights is size, equal, or a positive number for each of the {sources} source(s), "
            f"not {weights!r}."
        )


def _require_distinct(sources: list[Corpus]) -> None:
    """A recording in two sources would weigh twice."""
    names = [corpus.name for corpus in sources]
    if not names or len(set(names)) < len(names):
        raise ConfigError(f"A job needs sources with different names, not {names}.")
    owners: dict[str, str] = {}
    for corpus in sources:
        for recording in corpus.recordings:
            if (
                recording.origin
                and (other := owners.setdefault(recording.origin, corpus.name)) != corpus.name
            ):
                raise DataError(
                    f"The sources {other} and {corpus.name} both hold {recording.id!r}. Leave it out of one "
                    "with that source's `exclude` setting."
                )


def _corpus_key(corpus: Corpus) -> list[Any]:
    facts = {name: value for name, value in vars(corpus).items() if name != "recordings"}
    return [facts, fingerprint(corpus.recordings)]
