"""What a job is, and its key."""

import uuid
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from gazebench.data.dataset import Corpus
from gazebench.data.splits import SplitSettings
from gazebench.errors import ConfigError
from gazebench.events import EventInterface
from gazebench.models.learner import Learner
from gazebench.models.settings import TrainerSettings, TransformerSettings
from gazebench.settings import Settings, describe
from gazebench.store.keys import code_digest, digest, plugin_digest
from gazebench.tokenizers import Fitted, Tokenizer
from gazebench.tokenizers.saved import to_json

# Readers are absent: their work is in the fingerprint of the recordings.
TOKEN_CODE = ("data/recording.py", "data/geometry.py", "events/*.py", "tokenizers/*.py")
JOB_CODE = (*TOKEN_CODE, "data/splits.py", "models/*.py", "evaluation/*.py", "pipeline/*.py", "store/*.py")


class EvalSettings(Settings):
    name: str = "transfer"
    transfer: bool = True  # False trains nothing
    order: bool = False
    probes: bool = False
    predictability: bool = False
    forecast: bool = False
    horizon_ms: float = Field(200, gt=0)
    split: Literal["test", "validation"] = "test"  # score validation data while choosing settings


@dataclass(frozen=True)
class Job:
    """The source's event interface is the tokenizer's."""

    source: Corpus
    tokenizer: Tokenizer
    target: Corpus | None = None
    target_interface: EventInterface | None = None  # None is the source's
    whole_target: bool = False  # score all of the target, and train nothing on it
    codebook_corpus: Corpus | None = None  # when the codebook names a third dataset
    model: Learner = field(default_factory=TransformerSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    split: SplitSettings = field(default_factory=SplitSettings)
    eval: EvalSettings = field(default_factory=EvalSettings)
    min_events: int = 20
    seed: int = 0

    def __post_init__(self) -> None:
        check_parts(self.tokenizer, self.model, self.eval, self.whole_target)

    @property
    def interfaces(self) -> tuple[EventInterface, EventInterface]:
        return self.tokenizer.interface, self.target_interface or self.tokenizer.interface

    def key(self) -> str:
        corpora = [self.source, self.target, self.codebook_corpus]
        parts = [self.model, self.trainer, self.split, self.eval]
        return digest(
            code_digest(*JOB_CODE),
            [
                one and [one.name, one.left_out, one.simulated, one.upsampled, one.notes, fingerprint(one)]
                for one in corpora
            ],
            tokenizer_key(self.tokenizer),
            self.target and part_key(self.interfaces[1]),
            [describe(part) for part in parts],
            [self.whole_target, self.min_events, self.seed],
        )

    def about(self) -> dict[str, Any]:
        source_interface, target_interface = (interface.name for interface in self.interfaces)
        return {
            "source": self.source.name,
            "target": self.target and self.target.name,
            "event_interface": source_interface,
            "target_event_interface": self.target and target_interface,
            "tokenizer": self.tokenizer.name,
            "vocab_size": self.tokenizer.vocab_size,
            "model": self.model.name,
            "eval": self.eval.name,
            "scored": self.eval.split,
            "seed": self.seed,
            "fold": self.split.fold,
            "simulated": any(one.simulated for one in (self.source, self.target) if one),
        }


def codebook_policy(tokenizer: Tokenizer) -> str:
    fitted = [channel.quantizer for channel in tokenizer.channels if isinstance(channel.quantizer, Fitted)]
    return fitted[-1].codebook if fitted else "source"


def check_parts(tokenizer: Tokenizer, model: Learner, eval: EvalSettings, whole_target: bool) -> None:
    """Refuse settings that do not go together. This needs no data."""
    model.check(tokenizer)
    if whole_target and codebook_policy(tokenizer) == "pooled":
        raise ConfigError(
            "tokenizer.codebook=pooled needs target training data; target.split=all leaves none."
        )
    if not eval.transfer and (eval.order or eval.probes or eval.forecast or eval.predictability):
        raise ConfigError("eval.transfer=false trains nothing, so no other measure can be on. Use eval=full.")


def part_key(part: Settings) -> list[Any]:
    # A class without a source file could have been edited unseen, so its work is never reused.
    return [describe(part), plugin_digest(type(part)) or uuid.uuid4().hex]


def tokenizer_key(tokenizer: Tokenizer) -> str:
    parts = [tokenizer.interface, *(p for one in tokenizer.channels for p in (one.feature, one.quantizer))]
    return digest(code_digest(*TOKEN_CODE), to_json(tokenizer), [part_key(part) for part in parts])


_fingerprints: WeakKeyDictionary[Corpus, str] = WeakKeyDictionary()


def fingerprint(corpus: Corpus) -> str:
    """A digest of everything that was read from a dataset's files."""
    if corpus not in _fingerprints:
        _fingerprints[corpus] = digest([digest(*vars(one).values()) for one in corpus.recordings])
    return _fingerprints[corpus]
