"""95% intervals over people and seeds, for a metric or for the paired difference between two settings."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from gazebench.evaluation.scores import Score

MIN_PEOPLE = 5  # for an interval that can be relied on
NESTED_REPLICATES = 4000
Seeds = Sequence[Sequence[Score]]  # one metric's sums on one dataset, for each seed


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float
    people: int


def interval(first: Seeds, second: Seeds | None = None) -> Interval:
    """Of the mean over seeds of `first`, minus that of `second`, which scored the same recordings."""
    return mean_interval([first], None if second is None else [second])


def mean_interval(first: Sequence[Seeds], second: Sequence[Seeds] | None = None) -> Interval:
    """The same for the plain mean over several datasets, which all have the same seeds.

    The variance over people is the jackknife's: each is left out in turn, under all seeds and on both
    sides at once. Seeds add their own variance, and Student's t allows for how few there are of either.
    A percentile bootstrap of five people covers only 86%.
    """
    variances, degrees, by_seed, people = [], [], [], 0
    for index, seeds in enumerate(first):
        sides = [seeds] if second is None else [seeds, second[index]]
        totals, counts = _arrays(sides, by_recording=False)
        whole_totals, whole_counts = totals.sum(axis=2, keepdims=True), counts.sum(axis=2, keepdims=True)
        whole = _difference(whole_totals, whole_counts)
        without = _difference(whole_totals - totals, whole_counts - counts)
        variances.append(np.sum((without - whole).mean(axis=0) ** 2) / len(first) ** 2)
        degrees.append(_degrees_of_freedom(counts.sum(axis=(0, 1))))
        by_seed.append(whole[:, 0])
        people += counts.shape[2]
    means = np.mean(by_seed, axis=0)
    if len(means) > 1:
        variances.append(means.var(ddof=1) / len(means))
        degrees.append(len(means) - 1)
    estimate, variance = float(means.mean()), np.sum(variances)
    if not variance > 0:  # no spread at all, or a single person
        margin = 0.0 if variance == 0 else np.inf
        return Interval(estimate, estimate - margin, estimate + margin, people)
    satterthwaite = variance**2 / np.sum(np.square(variances) / degrees)
    margin = float(stdtrit(satterthwaite, 0.975) * np.sqrt(variance))
    return Interval(estimate, estimate - margin, estimate + margin, people)


def nested_interval(first: Seeds, second: Seeds | None = None) -> Interval:
    """The paper's bootstrap: seeds, then recordings afresh for each. Its intervals are too narrow."""
    totals, counts = _arrays([first] if second is None else [first, second], by_recording=True)
    seeds, recordings = totals.shape[1:3]
    rng = np.random.default_rng(0)
    replicates = np.empty(NESTED_REPLICATES)
    for index in range(NESTED_REPLICATES):
        drawn = rng.integers(seeds, size=(seeds, 1)), rng.integers(recordings, size=(seeds, recordings))
        sums = (array[:, *drawn].sum(axis=2, keepdims=True) for array in (totals, counts))
        replicates[index] = _difference(*sums).mean()
    estimate = _difference(totals.sum(axis=2, keepdims=True), counts.sum(axis=2, keepdims=True)).mean()
    low, high = np.nanpercentile(replicates, [2.5, 97.5])
    people = len({(row.dataset, row.person) for rows in first for row in rows})
    return Interval(float(estimate), float(low), float(high), people)


def _arrays(sides: Sequence[Seeds], by_recording: bool) -> tuple[np.ndarray, np.ndarray]:
    """Totals and counts, each of shape (sides, seeds, people or recordings, labels)."""
    units: dict[Hashable, int] = {}
    labels: dict[Hashable, int] = {}
    places, sums = [], []
    for side, seeds in enumerate(sides):
        for seed, rows in enumerate(seeds):
            for row in rows:
                unit = (row.dataset, row.person, row.recording if by_recording else None)
                label = labels.setdefault(row.label, len(labels))
                places.append((side, seed, units.setdefault(unit, len(units)), label))
                sums.append((row.total, row.count))
    arrays = np.zeros((len(sides), len(sides[0]), len(units), len(labels), 2))
    np.add.at(arrays, tuple(np.transpose(places)), sums)
    return arrays[..., 0], arrays[..., 1]


def _difference(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The first side's mean over labels, minus the second's if there is one. NaN where there is no data."""
    held = counts > 1e-9
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.where(held, totals / counts, 0).sum(axis=-1) / held.sum(axis=-1)
    return means[0] - means[1:].sum(axis=0)


def _degrees_of_freedom(counts: np.ndarray) -> float:
    """From Kish's effective number of people, which is small where a few hold most of the data."""
    shares = (counts / np.maximum(counts.sum(axis=0), 1e-9)).mean(axis=1)
    return max(1, 1 / float(shares @ shares) - 1)
