"""What an evaluation is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gazebench.data.splits import SEEN, SIDES, TEST, SplitSettings, require_all_sides
from gazebench.errors import DataError
from gazebench.evaluation.keys import model_key, tokenizer_key
from gazebench.evaluation.stream import Stream
from gazebench.evaluation.training import Training
from gazebench.models.learner import Learner, Model
from gazebench.store.bundle import Bundle
from gazebench.store.cache import Cache
from gazebench.store.keys import digest, source_digest
from gazebench.tokenizers import Tokenizer


@dataclass(frozen=True)
class Context:
    streams: list[Stream]  # the source, then the target if there is one
    learner: Learner
    training: Training | None  # of the source model; None where it comes trained, or none is used
    split: SplitSettings
    min_events: int
    seed: int
    cache: Cache
    models: dict[str, Model] = field(default_factory=dict)  # "source", and what evaluations asked for
    losses: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)  # by role and model, once scored

    @property
    def source(self) -> Stream:
        return self.streams[0]

    @property
    def target(self) -> Stream | None:
        return self.streams[1] if len(self.streams) > 1 else None

    def model(self, stream: Stream) -> Model:
        """The source model, finding events as that stream does."""
        return self.models["source"].with_tokenizer(stream.tokenizer)

    def cached(self, make: Callable[[], Bundle], *inputs: Any) -> Bundle:
        """What `make` returns, made once for all jobs. `inputs` must be all that it depends on, as arrays,
        JSON values, tokenizers and models. Its code is covered too.
        """
        parts = map(_key, inputs)
        return self.cache.get_or_make(
            "measures", digest(source_digest(make), make.__qualname__, *parts), make
        )

    def require_sides(self, stream: Stream) -> None:
        """Refuse a stream that has no data on one of its sides. A wholly scored one needs only test."""
        for corpus in stream.corpora:
            if SEEN in stream.split.side and not stream.indices(TEST) and self.learner.reads_tokens:
                raise DataError(
                    f"The model in model.init has learnt from every test person of {stream.name}, "
                    "so nobody is left to score. Use the split.seed and split.fold that it was trained with."
                )
            if stream.trainable and SEEN not in stream.split.side:
                own = [index for index, name in enumerate(stream.datasets) if name == corpus.name]
                require_all_sides(stream.split.part(own), corpus.name, stream.role)
            for side in SIDES if stream.trainable else [TEST]:
                tokens = stream.tokens(side, corpus.name)
                if self.learner.reads_tokens and not any(map(len, tokens)):
                    longest = max((len(own.events) for own in tokens), default=0)
                    raise DataError(
                        f"The {side} split of {corpus.name} has no tokens: sequences under {self.min_events} "
                        f"events are dropped, and its longest recording has {longest}. Lower min_events, or "
                        "try another event_interface or split.seed; eval=health shows each recording."
                    )


def _key(part: Any) -> Any:
    if isinstance(part, Model):
        return [model_key(part), tokenizer_key(part.tokenizer)]
    return tokenizer_key(part) if isinstance(part, Tokenizer) else part
