import numpy as np
import pytest
from nltk.lm import KneserNeyInterpolated
from numpy.testing import assert_allclose

from gazebench.models.ngram import kneser_ney_bits
from tests.helpers import sequences


def padded_ngrams(tokens, order):
    words = ["<s>"] * (order - 1) + [str(token) for token in tokens]
    return [tuple(words[index : index + order]) for index in range(len(tokens))]


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_kneser_ney_agrees_with_nltk(order):
    rng = np.random.default_rng(order)
    train, test = (
        [rng.integers(3, size=n).cumsum() % 7 for n in lengths] for lengths in ((200, 3, 150), (40, 30))
    )
    model = KneserNeyInterpolated(order, discount=0.75)
    grams = [gram for tokens in train for n in range(1, order + 1) for gram in padded_ngrams(tokens, n)]
    model.fit([grams], ["<s>", *map(str, range(7))])
    expected = [
        -model.logscore(gram[-1], gram[:-1]) for tokens in test for gram in padded_ngrams(tokens, order)
    ]
    # NLTK gives unseen tokens no mass at all, so the floor is off.
    found = kneser_ney_bits(sequences(*train), sequences(*test), 7, [1, order], floor=False)[order]
    assert_allclose(found, expected)


def test_the_unigram_worked_by_hand():
    bits = kneser_ney_bits(sequences([0, 0, 0, 1]), sequences([0, 1, 2]), 4, [1], discount=0.5)[1]
    assert_allclose(2**-bits, np.array([2.5 + 0.25, 0.5 + 0.25, 0.25]) / 4)


@pytest.mark.parametrize("context", [[], [1, 2], [5, 5], [0, 3, 3]])
def test_probabilities_sum_to_one_even_after_unseen_tokens(context):
    train = sequences(np.random.default_rng(0).integers(4, size=50))
    test = sequences(*([*context, token] for token in range(6)))
    for bits in kneser_ney_bits(train, test, 6, [1, 2, 3, 4]).values():
        assert np.sum(2 ** -bits.reshape(6, -1)[:, -1]) == pytest.approx(1)
