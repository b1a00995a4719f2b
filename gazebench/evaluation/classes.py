"""A classifier's scores as sums for each recording and class."""

from collections.abc import Iterator, Sequence

import numpy as np

from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import Score
from gazebench.evaluation.stream import Stream


def class_sums(
    stream: Stream,
    accuracy: Metric,
    f1: Metric | None,
    recording: np.ndarray,
    truth: np.ndarray,
    guesses: np.ndarray,
    names: Sequence[str],
) -> Iterator[Score]:
    """Balanced accuracy and macro-F1, which are both means over classes of a ratio of sums.

    `truth` and `guesses` have a row for each window and a column for each class; a guess may be a share.
    `recording` has each window's place in `stream.all_recordings`. A class with no window is left out.
    """
    sums = np.zeros((3, len(stream.all_recordings), len(names)))
    for total, values in zip(sums, (truth * guesses, truth, guesses), strict=True):
        np.add.at(total, recording, values)
    hits, held, guessed = sums
    for index, column in np.argwhere(held).tolist():
        yield stream.sum(accuracy, index, hits[index, column], held[index, column], names[column])
    if f1:
        # Every tested recording has a row for every class, so that two classifiers' rows pair up.
        for index, column in np.argwhere(np.outer(held.any(axis=1), held.any(axis=0))).tolist():
            count = held[index, column] + guessed[index, column]
            yield stream.sum(f1, index, 2 * hits[index, column], count, names[column])
