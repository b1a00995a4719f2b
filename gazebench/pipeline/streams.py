"""From a job's datasets to its streams: splits, events, the fitted tokenizer and tokens."""

from dataclasses import replace

from gazebench.data.corpus import Corpus
from gazebench.data.names import name_key
from gazebench.data.recording import Recording
from gazebench.data.splits import SEEN, TEST, TRAIN, VALIDATION, Split, groups_with, split_corpora
from gazebench.errors import ConfigError
from gazebench.evaluation.keys import fingerprint, tokenizer_key
from gazebench.evaluation.stream import Stream
from gazebench.events import Events
from gazebench.models.learner import Model
from gazebench.pipeline.job import Job, codebook_policy
from gazebench.store.bundle import Bundle
from gazebench.store.cache import Cache
from gazebench.store.keys import digest
from gazebench.tokenizers import Tokenizer


def make_splits(job: Job) -> list[Split]:
    """One for each of `job.corpora`. Nobody whom a given model has learnt from is test data."""
    splits = split_corpora(job.corpora, job.split, whole_target=job.whole_target)
    if given := job.ready or job.start:
        for index, (corpus, split) in enumerate(zip(job.corpora, splits, strict=True)):
            tested = {split.group[place] for place in split.indices(TEST)}
            splits[index] = split.moved(
                dict.fromkeys(tested & groups_with(corpus, split, given.trained_on), SEEN)
            )
    return splits


def make_streams(job: Job, cache: Cache) -> list[Stream]:
    """The sources' stream, and the target's if there is one."""
    splits, count = make_splits(job), len(job.sources)
    interfaces = [job.tokenizer.interface] * count + [job.target_interface or job.tokenizer.interface]
    events = [
        list(map(interface.events_of, corpus.recordings))
        for corpus, interface in zip(job.corpora, interfaces, strict=False)
    ]
    tokenizer, learnt = job.tokenizer, []
    if job.start and job.learner.reads_tokens:
        tokenizer = _tokenizer_of(job.start, job.tokenizer)
    elif tokenizer.learns:
        shown = _codebook_events(job, splits, events)
        tokenizer, learnt = _fit(job, shown, cache), [own.recording for own in shown]
    for corpus, split in zip(job.sources, splits, strict=False) if not job.ready else []:
        learnt += [corpus.recordings[index] for side in (TRAIN, VALIDATION) for index in split.indices(side)]
    seen = [_seen(job, corpus, split, learnt) for corpus, split in zip(job.corpora, splits, strict=True)]

    def stream(part: slice, tokenizer: Tokenizer) -> Stream:
        return Stream(
            role="source",
            corpora=job.corpora[part],
            tokenizer=tokenizer,
            split=Split.joined(splits[part]),
            all_tokens=[
                tokenizer.encode(own).long_sequences(job.min_events)
                for found in events[part]
                for own in found
            ],
            seen=[person for people in seen[part] for person in people],
            scored=job.eval.split,
        )

    streams = [stream(slice(count), tokenizer)]
    if job.target:
        target = stream(slice(count, None), tokenizer.with_interface(interfaces[-1]))
        streams.append(replace(target, role="target", trainable=not job.whole_target))
    return streams


def _seen(job: Job, corpus: Corpus, split: Split, learnt: list[Recording]) -> list[bool]:
    """For each recording, whether the model or its tokenizer learns from that person."""
    given = job.ready or job.start
    origins = {recording.origin for recording in learnt} | (given.trained_on if given else set())
    groups = groups_with(corpus, split, origins)
    if job.split.same_people:
        people = {name_key(recording.participant or recording.group or recording.id) for recording in learnt}
        groups |= {group for group in split.group if name_key(group) in people}
    return [group in groups for group in split.group]


def _tokenizer_of(start: Model, asked: Tokenizer) -> Tokenizer:
    """A fine-tuned model keeps its codebook. The job must have asked for that kind of tokenizer."""
    own = start.tokenizer

    def outline(tokenizer: Tokenizer) -> list[object]:
        channels = [channel.feature if tokenizer.learns else channel for channel in tokenizer.channels]
        return [tokenizer.name, tokenizer.vocab_size, channels]

    if outline(own) != outline(asked):
        raise ConfigError(
            f"model.init holds a model of tokenizer={own.name}, whose ids mean something else than those of "
            f"this job's {asked.name}. Give the tokenizer settings of that run, from its config.yaml."
        )
    return own.with_interface(asked.interface)


def _codebook_events(job: Job, splits: list[Split], events: list[list[Events]]) -> list[Events]:
    """Of the training splits that `tokenizer.codebook` names, less whatever the job holds out elsewhere."""
    policy, names = codebook_policy(job.tokenizer), [corpus.name for corpus in job.corpora]
    if names.count(policy) > 1:
        raise ConfigError(
            f"tokenizer.codebook={policy} names two datasets. Tell them apart with target.name=."
        )
    training = [
        [own[index] for index in split.indices(TRAIN)] for own, split in zip(events, splits, strict=True)
    ]
    if policy == "source":
        chosen = training[: len(job.sources)]
    elif policy == "pooled" and job.target:
        # In an order that does not depend on the direction, so that both directions share the codebook.
        chosen = sorted(training, key=lambda own: fingerprint([found.recording for found in own]))
    elif policy in names:
        chosen = [training[names.index(policy)]]
    elif corpus := job.codebook_corpus:
        split = split_corpora([*job.corpora, corpus], job.split)[-1]
        chosen = [
            [job.tokenizer.interface.events_of(corpus.recordings[index]) for index in split.indices(TRAIN)]
        ]
    else:
        raise ConfigError(f"tokenizer.codebook={policy} needs that dataset, or for pooled a target.")
    tested = {
        corpus.recordings[index].origin
        for corpus, split in zip(job.corpora, splits, strict=True)
        for index in split.indices(TEST)
    }
    return [found for own in chosen for found in own if found.recording.origin not in tested - {None}]


def _fit(job: Job, training: list[Events], cache: Cache) -> Tokenizer:
    recordings = fingerprint([events.recording for events in training])
    # The events too, since a pooled codebook may see those of two interfaces.
    key = digest(tokenizer_key(job.tokenizer), recordings, *(events.time_ms for events in training), job.seed)
    saved = cache.get_or_make(
        "tokenizers", key, lambda: Bundle({}, job.tokenizer.fit(training, job.seed).to_json())
    )
    return Tokenizer.from_json(saved.facts)
