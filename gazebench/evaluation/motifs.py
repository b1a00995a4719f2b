"""How much of their local token structure two datasets share."""

import numpy as np

from gazebench.evaluation.undefined import Measures, Undefined, Value
from gazebench.tokenizers import Sequences

TOP_MOTIFS = 50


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
) -> Measures:
    measures: Measures = {}
    for n in (1, 2, 3):
        source, target = (
            np.unique(ngrams(one, n, vocab_size), return_counts=True) for one in (source_train, target_train)
        )
        if n == 1:
            measures["support_overlap"] = _jaccard(source[0], target[0])
        else:
            measures[f"jaccard_{n}"] = _jaccard(_most_frequent(*source), _most_frequent(*target))
        test = ngrams(target_test, n, vocab_size)
        measures[f"unseen_{n}"] = (
            float(np.isin(test, source[0], invert=True).mean())
            if len(test)
            else Undefined("no sequence is that long")
        )
    return measures


def _most_frequent(codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return codes[np.argsort(-counts, kind="stable")[:TOP_MOTIFS]]  # stable, so ties go to the lower ids


def _jaccard(first: np.ndarray, second: np.ndarray) -> Value:
    if not (len(first) and len(second)):
        return Undefined("no sequence is that long")
    return len(np.intersect1d(first, second)) / len(np.union1d(first, second))
