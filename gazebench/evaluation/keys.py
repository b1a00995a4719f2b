"""Cache keys for the things that work depends on. They cover content and code, never a path."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from gazebench.data.recording import Recording
from gazebench.models.learner import Learner, Model
from gazebench.settings import Settings, describe, import_path
from gazebench.store.keys import digest, source_digest
from gazebench.tokenizers import Tokenizer

_fingerprints: WeakKeyDictionary[Recording, str] = WeakKeyDictionary()


def fingerprint(recordings: Sequence[Recording]) -> str:
    """Of everything that was read, so the readers' code needs no key of its own."""
    for recording in recordings:
        if recording not in _fingerprints:
            _fingerprints[recording] = digest(*vars(recording).values())
    return digest([_fingerprints[recording] for recording in recordings])


def part_key(part: Settings) -> list[Any]:
    return [describe(part), source_digest(type(part))]


def tokenizer_key(tokenizer: Tokenizer) -> str:
    parts = [part for channel in tokenizer.channels for part in (channel, channel.feature, channel.quantizer)]
    return digest(tokenizer.to_json(), source_digest(*map(type, [tokenizer, tokenizer.interface, *parts])))


def learner_key(learner: Learner) -> list[Any]:
    settings = learner.model_dump(mode="json", exclude={"name", "init"})
    return [import_path(type(learner)), settings, source_digest(type(learner))]


def model_key(model: Model) -> list[Any]:
    return [learner_key(model.learner), model.saved.checksum()]
