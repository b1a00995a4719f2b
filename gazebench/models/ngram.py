"""Interpolated Kneser-Ney, as array operations on all tokens at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gazebench.models.settings import NgramSettings
from gazebench.tokenizers import Sequences


@dataclass(frozen=True)
class NgramModel:
    """Counting is so quick that the model is simply its training tokens."""

    settings: NgramSettings
    vocab_size: int
    train: Sequences

    def bits(self, test: Sequences) -> np.ndarray:
        order = self.settings.order
        return kneser_ney_bits(self.train, test, self.vocab_size, [order], self.settings.discount)[order]


def kneser_ney_bits(
    train: Sequences,
    test: Sequences,
    vocab_size: int,
    orders: list[int],
    discount: float = 0.75,
    *,
    floor: bool = True,
) -> dict[int, np.ndarray]:
    """Bits of each test token under the model of each order. Sequences are left-padded.

    With `floor`, the unigram level is discounted towards uniform, so unseen tokens have a finite cost.
    """
    size = len(train)
    lower = np.full(len(test), 1 / vocab_size)
    levels = _levels([train, test], vocab_size, max(orders))
    context, gram = next(levels)
    result = {}
    for order in range(1, max(orders) + 1):
        level = (context, gram, size, discount if floor or order > 1 else 0.0, lower)
        if order in orders:
            result[order] = -np.log2(_interpolate(np.arange(size), *level))
        if order < max(orders):
            context, gram = next(levels)
            # Below the top order, an n-gram counts once for each distinct token that precedes it.
            one_of_each = np.full(gram.max() + 1, -1)
            one_of_each[gram[:size]] = np.arange(size)
            lower = _interpolate(one_of_each[one_of_each >= 0], *level)
    return result


def _interpolate(
    counted: np.ndarray, context: np.ndarray, gram: np.ndarray, size: int, discount: float, lower: np.ndarray
) -> np.ndarray:
    """Probabilities of the tokens after the first `size`, from the counts at the positions `counted`."""
    count = np.bincount(gram[counted], minlength=gram.max() + 1)
    total = np.bincount(context[counted], minlength=context.max() + 1)[context[size:]]
    kinds = np.bincount(context[counted], 1 / count[gram[counted]], context.max() + 1)[context[size:]]
    mass = np.maximum(count[gram[size:]] - discount, 0) + discount * kinds * lower
    return np.divide(mass, total, out=lower.copy(), where=total > 0)


def _levels(parts: list[Sequences], vocab_size: int, top: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For orders from 1 up, dense ids of the context and the n-gram that end at each token."""
    tokens = np.concatenate([part.values for part in parts]).astype(np.int64)
    lengths = np.concatenate([part.lengths for part in parts])
    firsts = np.cumsum(lengths) - lengths
    context, gram = np.zeros_like(tokens), tokens
    yield context, gram
    for _ in range(1, top):
        context = np.roll(gram, 1) + 1
        context[firsts] = 0  # all padding
        gram = np.unique(context * vocab_size + tokens, return_inverse=True)[1]
        yield context, gram
