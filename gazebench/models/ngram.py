"""Interpolated Kneser-Ney, as array operations on all tokens at once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from gazebench.errors import ConfigError
from gazebench.models.learner import Learner, Model, TokenScorer, TrainingData
from gazebench.models.trainer_settings import TrainerSettings
from gazebench.store.bundle import Bundle
from gazebench.tokenizers import Sequences, Tokenizer


class NgramSettings(Learner):
    """Counting is so quick that what is saved is simply the training tokens."""

    name: str = "ngram"
    order: int = Field(3, ge=1, le=16)
    discount: float = Field(0.75, gt=0, lt=1)

    def check(self, tokenizer: Tokenizer) -> None:
        if tokenizer.continuous:
            raise ConfigError(
                f"model=ngram counts tokens, and tokenizer={tokenizer.name} emits continuous values."
            )
        if self.init:
            raise ConfigError(
                'An n-gram model cannot be fine-tuned. In place of model.init, use "dataset=[a,b]".'
            )

    def trainer_key(self, trainer: TrainerSettings) -> dict[str, Any]:
        return {}

    def fit(
        self,
        data: TrainingData,
        trainer: TrainerSettings,
        seed: int,
        *,
        start: Model | None = None,
        checkpoint: Path | None = None,
        progress: str | None = None,
    ) -> Bundle:
        self.check(data.tokenizer)
        arrays = {
            name: np.concatenate([getattr(source, name) for source in data.train])
            for name in ("values", "lengths", "recording")
        }
        sizes = [len(source) for source in data.train]
        return Bundle(arrays, {"sizes": sizes, "shares": list(data.shares)})

    def load(self, saved: Bundle, tokenizer: Tokenizer, trainer: TrainerSettings | None = None) -> NgramModel:
        return NgramModel(self, tokenizer, saved)


class NgramModel(TokenScorer):
    learner: NgramSettings

    def bits(self, sequences: Sequences) -> np.ndarray:
        train, facts, order = Sequences(**self.saved.arrays), self.saved.facts, self.learner.order
        sizes = facts.get("sizes", [len(train)])
        weights = np.repeat(facts.get("shares", [1.0]), sizes) / np.repeat(sizes, sizes)
        return kneser_ney_bits(
            train, sequences, self.tokenizer.vocab_size, [order], self.learner.discount, weights=weights
        )[order]


def kneser_ney_bits(
    train: Sequences,
    test: Sequences,
    vocab_size: int,
    orders: list[int],
    discount: float = 0.75,
    *,
    floor: bool = True,
    weights: np.ndarray | None = None,
) -> dict[int, np.ndarray]:
    """Bits of each test token under the model of each order. Sequences are left-padded.

    With `floor`, the unigram level is discounted towards uniform, so unseen tokens have a finite cost.
    `weights` says how much each training token counts.
    """
    size = len(train)
    weights = np.ones(size) if weights is None else weights
    lower = np.full(len(test), 1 / vocab_size)
    levels = _levels([train, test], vocab_size, max(orders))
    context, gram = next(levels)
    result = {}
    for order in range(1, max(orders) + 1):
        level = (context, gram, weights, discount if floor or order > 1 else 0.0, lower)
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
    counted: np.ndarray,
    context: np.ndarray,
    gram: np.ndarray,
    weights: np.ndarray,
    discount: float,
    lower: np.ndarray,
) -> np.ndarray:
    """Probabilities of the tokens after the training tokens, from the counts at the positions `counted`."""
    test, grams, contexts = slice(len(weights), None), gram.max() + 1, context.max() + 1
    weight, seen = weights[counted], gram[counted]
    # The occurrences of an n-gram share its one discount.
    given_up = discount * weight / np.bincount(seen)[seen]
    kept = np.bincount(seen, weight - given_up, grams)[gram[test]]
    spare = np.bincount(context[counted], given_up, contexts)[context[test]]
    total = np.bincount(context[counted], weight, contexts)[context[test]]
    return np.divide(kept + spare * lower, total, out=lower.copy(), where=total > 0)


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
