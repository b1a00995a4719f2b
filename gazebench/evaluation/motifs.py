"""How much of their local token structure two datasets share."""

import numpy as np

from gazebench.data.splits import TRAIN
from gazebench.evaluation.base import Evaluation, Outcomes
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.undefined import CONTINUOUS, NO_TOKENS, Undefined, Value
from gazebench.tokenizers import Sequences

TOP_MOTIFS = 50
TOO_SHORT = Undefined("no sequence is that long")
NGRAMS = {1: "Unigram", 2: "Bigram", 3: "Trigram"}
COMMONEST = f"Shared over all, of the two training splits' {TOP_MOTIFS} commonest runs of that many tokens."
OVERLAP = {
    1: Metric("motif/support_overlap", "Unigram overlap", "Shared over all, of the ids used.", kind="detail"),
    2: Metric("motif/jaccard_2", "Bigram Jaccard", COMMONEST),
    3: Metric("motif/jaccard_3", "Trigram Jaccard", COMMONEST),
}
UNSEEN = {
    n: Metric(
        f"motif/unseen_{n}",
        f"Unseen {name.lower()}s",
        "The share of the target's scored n-grams that the source's training split lacks.",
        kind="detail",
    )
    for n, name in NGRAMS.items()
}


class Motifs(Evaluation):
    metrics = tuple(metric._replace(role="target") for metric in [*OVERLAP.values(), *UNSEEN.values()])

    def run(self, context: Context) -> Outcomes:
        if not (target := context.target):
            return
        if not context.learner.reads_tokens:
            yield from target.undefined(self.metrics, NO_TOKENS)
        elif target.tokenizer.continuous:
            yield from target.undefined(self.metrics, CONTINUOUS)
        else:
            test = target.sequences(target.scored)
            train = target.sequences(TRAIN) if target.trainable else test
            found = motif_overlap(context.source.sequences(TRAIN), train, test, target.tokenizer.vocab_size)
            yield from (target.score(metric, value) for metric, value in found.items())


def ngrams(sequences: Sequences, n: int, vocab_size: int) -> np.ndarray:
    """Each n-gram that lies inside a sequence, as one number that sorts like its ids."""
    place = np.arange(len(sequences)) - np.repeat(
        np.cumsum(sequences.lengths) - sequences.lengths, sequences.lengths
    )
    ends = np.flatnonzero(place >= n - 1)
    codes = np.zeros(len(ends), np.int64)
    for back in reversed(range(n)):
        codes = codes * vocab_size + sequences.values[ends - back]
    return codes


def motif_overlap(
    source_train: Sequences, target_train: Sequences, target_test: Sequences, vocab_size: int
) -> dict[Metric, Value]:
    values: dict[Metric, Value] = {}
    for n in NGRAMS:
        source, target = (
            np.unique(ngrams(train, n, vocab_size), return_counts=True)
            for train in (source_train, target_train)
        )
        if n == 1:
            values[OVERLAP[n]] = _jaccard(source[0], target[0])
        else:
            values[OVERLAP[n]] = _jaccard(_most_frequent(*source), _most_frequent(*target))
        test = ngrams(target_test, n, vocab_size)
        values[UNSEEN[n]] = float(np.isin(test, source[0], invert=True).mean()) if len(test) else TOO_SHORT
    return values


def _most_frequent(codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return codes[np.argsort(-counts, kind="stable")[:TOP_MOTIFS]]  # stable, so ties go to the lower ids


def _jaccard(first: np.ndarray, second: np.ndarray) -> Value:
    if not (len(first) and len(second)):
        return TOO_SHORT
    return len(np.intersect1d(first, second)) / len(np.union1d(first, second))
