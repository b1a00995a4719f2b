"""A job's source or target, split and tokenized."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazebench.data.corpus import Corpus
from gazebench.data.recording import Recording
from gazebench.data.splits import TEST, Split
from gazebench.evaluation.faults import Verdict, judge
from gazebench.evaluation.metric import Metric, Role
from gazebench.evaluation.scores import Score
from gazebench.evaluation.undefined import Undefined, Value
from gazebench.tokenizers import Sequences, Tokenizer, Tokens

NO_TARGET_TRAINING = Undefined("target.split=all leaves nothing to train on")


@dataclass(frozen=True, eq=False)
class Stream:
    """Several sources are one stream. The lists have an entry for each recording of each corpus in turn."""

    role: Role
    corpora: list[Corpus]
    tokenizer: Tokenizer  # fitted, on this stream's event interface
    split: Split
    all_tokens: list[Tokens]  # after the length filter
    seen: list[bool]  # whether the source model, or its tokenizer, learnt from this person
    scored: str = TEST  # the side that is scored
    trainable: bool = True  # False when all of it is test data

    @property
    def name(self) -> str:
        return "+".join(corpus.name for corpus in self.corpora)

    @cached_property
    def all_recordings(self) -> list[Recording]:
        return [recording for corpus in self.corpora for recording in corpus.recordings]

    @cached_property
    def datasets(self) -> list[str]:
        return [corpus.name for corpus in self.corpora for _ in corpus.recordings]

    @cached_property
    def people(self) -> np.ndarray:
        """Each recording's unit of the split, under a name that no other source of the stream uses."""
        pairs = zip(self.datasets, self.split.group, strict=True)
        return np.array(
            [f"{dataset}/{group}" if len(self.corpora) > 1 else group for dataset, group in pairs]
        )

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """Whether each recording looks faulty beside the rest of its corpus."""
        return [verdict for corpus in self.corpora for verdict in judge(corpus.recordings)]

    def indices(self, side: str, dataset: str | None = None) -> list[int]:
        return [index for index in self.split.indices(side) if dataset in (None, self.datasets[index])]

    def tokens(self, side: str, dataset: str | None = None) -> list[Tokens]:
        return [self.all_tokens[index] for index in self.indices(side, dataset)]

    def recordings(self, side: str, dataset: str | None = None) -> list[Recording]:
        return [self.all_recordings[index] for index in self.indices(side, dataset)]

    def sequences(self, side: str, dataset: str | None = None) -> Sequences:
        return Sequences.of(self.tokens(side, dataset))

    def score(self, metric: Metric, value: Value) -> Score:
        """A value of the whole stream. Over folds it is averaged, and it gets no interval."""
        name = metric.on(self.role).name
        if isinstance(value, Undefined):
            return Score(name, dataset=self.name, reason=value.reason)
        return Score(name, float(value), dataset=self.name)

    def undefined(self, metrics: Iterable[Metric], why: Undefined) -> list[Score]:
        return [self.score(metric, why) for metric in metrics]

    def sums(self, metric: Metric, recording: np.ndarray, values: np.ndarray) -> Iterator[Score]:
        """The mean of `values`, as each recording's sum, so that it pools and gets intervals over people.

        `recording` says whose each value is, as a place in `recordings(scored)`.
        """
        indices = self.indices(self.scored)
        totals, counts = (np.bincount(recording, weights, len(indices)) for weights in (values, None))
        for index, total, count in zip(indices, totals.tolist(), counts.tolist(), strict=True):
            if count:
                yield self.sum(metric, index, total, count)

    def sum(self, metric: Metric, index: int, total: float, count: float, label: str | None = None) -> Score:
        """The sum of one of `all_recordings`."""
        place = self.datasets[index], self.split.group[index], self.all_recordings[index].id
        return Score(metric.on(self.role).name, float(total), float(count), *place, label)
