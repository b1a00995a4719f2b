"""A job's datasets, split and tokenized."""

from dataclasses import dataclass, replace
from typing import Literal

from gazebench.data.dataset import Corpus
from gazebench.data.recording import Recording
from gazebench.data.splits import SIDES, TEST, TRAIN, Split, groups_of, require_all_sides, split_corpora
from gazebench.errors import ConfigError, DataError
from gazebench.events import Events
from gazebench.pipeline.job import Job, codebook_policy, tokenizer_key
from gazebench.store.bundle import Bundle
from gazebench.store.cache import Cache
from gazebench.store.keys import digest
from gazebench.tokenizers import Sequences, Tokenizer, Tokens
from gazebench.tokenizers.saved import from_json, to_json


@dataclass(frozen=True)
class Stream:
    role: Literal["source", "target"]
    corpus: Corpus
    split: Split
    all_tokens: list[Tokens]  # for each recording, after the length filter
    scored: str  # the side that is scored
    trainable: bool = True

    @property
    def domain(self) -> str:
        """The prefix of the source model's scores on this stream."""
        return "ind" if self.role == "source" else "ood"

    def tokens(self, side: str) -> list[Tokens]:
        return [self.all_tokens[index] for index in self.split.indices(side)]

    def recordings(self, side: str) -> list[Recording]:
        return [self.corpus.recordings[index] for index in self.split.indices(side)]

    def sequences(self, side: str) -> Sequences:
        return Sequences.of(self.tokens(side))


def make_splits(job: Job) -> list[Split]:
    """The source's and the target's. A job that trains needs every side of each."""
    splits = split_corpora(job.source, job.target, job.split, whole_target=job.whole_target)
    if job.eval.transfer:
        require_all_sides(splits[0], job.source.name, "dataset")
        if job.target and not job.whole_target:
            require_all_sides(splits[1], job.target.name, "target")
    return splits


def make_streams(job: Job, cache: Cache) -> tuple[Tokenizer, list[Stream]]:
    """The fitted tokenizer, with the source's stream and the target's, if any."""
    corpora = [corpus for corpus in (job.source, job.target) if corpus]
    splits = make_splits(job)
    events = [
        [interface.detect(recording) for recording in corpus.recordings]
        for corpus, interface in zip(corpora, job.interfaces, strict=False)
    ]
    tokenizer = (
        _fit(job, _codebook_events(job, splits, events), cache) if job.tokenizer.learns else job.tokenizer
    )
    streams = []
    for index, corpus in enumerate(corpora):
        whole = job.whole_target and index == 1
        encode = replace(tokenizer, interface=job.interfaces[index]).encode
        stream = Stream(
            role="target" if index else "source",
            corpus=corpus,
            split=splits[index],
            all_tokens=[encode(one).long_sequences(job.min_events) for one in events[index]],
            scored=TEST if whole else job.eval.split,
            trainable=not whole,
        )
        if job.eval.transfer:
            _require_tokens(stream, job.min_events)
        streams.append(stream)
    return tokenizer, streams


def _codebook_events(job: Job, splits: list[Split], events: list[list[Events]]) -> list[Events]:
    training = [
        [one[index] for index in split.indices(TRAIN)] for split, one in zip(splits, events, strict=True)
    ]
    policy = codebook_policy(job.tokenizer)
    if job.target and policy == job.source.name == job.target.name:
        raise ConfigError(
            f"tokenizer.codebook={policy} names both datasets. Tell them apart with target.name=."
        )
    if policy in ("source", job.source.name):
        return training[0]
    if job.target and policy == "pooled":
        # In an order that does not depend on the direction, so that both directions share the codebook.
        names = (job.source.name, job.target.name)
        order = [
            (name, [one.recording.id for one in part]) for name, part in zip(names, training, strict=True)
        ]
        first, second = training if order[0] <= order[1] else training[::-1]
        return first + second
    if job.target and policy == job.target.name:
        return training[1]
    if not (corpus := job.codebook_corpus):
        raise ConfigError(f"tokenizer.codebook={policy} needs that dataset, or for pooled a target.")
    held_out = {
        name for one in splits for name, side in zip(one.group, one.side, strict=True) if side != TRAIN
    }
    groups = groups_of(corpus, job.split)
    return [
        job.tokenizer.interface.detect(corpus.recordings[index])
        for index in split_corpora(corpus, None, job.split)[0].indices(TRAIN)
        if groups[index] not in held_out
    ]


def _fit(job: Job, training: list[Events], cache: Cache) -> Tokenizer:
    # The key covers what a quantizer is shown, however the events were found.
    shown = [
        digest(channel.feature.measure(events).values_deg)
        for channel in job.tokenizer.channels
        for events in training
    ]
    bundle = cache.get_or_make(
        "tokenizers",
        digest(tokenizer_key(job.tokenizer), shown, job.seed),
        lambda: Bundle({}, to_json(job.tokenizer.fit(training, job.seed))),
    )
    return from_json(bundle.facts)


def _require_tokens(stream: Stream, min_events: int) -> None:
    for side in SIDES if stream.trainable else [TEST]:
        if not any(len(tokens) for tokens in stream.tokens(side)):
            longest = max((len(tokens.events) for tokens in stream.tokens(side)), default=0)
            raise DataError(
                f"The {side} split of {stream.corpus.name} has no tokens: sequences under {min_events} "
                f"events are dropped, and its longest recording has {longest}. Lower min_events, or try "
                "another event_interface or split.seed; eval=health shows each recording."
            )
