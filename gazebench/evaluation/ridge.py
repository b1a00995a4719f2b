"""The linear probe that every representation gets: class-balanced ridge on standardised vectors."""

from typing import NamedTuple

import numpy as np

STRENGTHS = np.logspace(-1, 5, 13)


class Ridge(NamedTuple):
    weights: np.ndarray  # (features, classes), on the vectors as they come
    bias: np.ndarray  # minus infinity for a class that it has not seen
    strength: float

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.weights + self.bias


def fit_ridge(vectors: np.ndarray, labels: np.ndarray, units: np.ndarray, classes: int) -> Ridge:
    """Its strength is the one that best predicts each of the `units`, such as people, from the others.

    Ridge gives those left-out errors exactly from one decomposition, so no inner folds are fitted.
    """
    counts = np.bincount(labels, minlength=classes)
    weight = len(labels) / (np.count_nonzero(counts) * counts[labels])
    root = np.sqrt(weight)[:, None]
    scale = vectors.std(axis=0, dtype=float)
    scale[scale < 1e-6] = np.inf  # a constant says nothing
    centre, share = weight @ vectors / len(labels), (counts > 0) / np.count_nonzero(counts)
    x, y = root * ((vectors - centre) / scale), root * (np.eye(classes)[labels] - share)
    power, basis = _principal_axes(x)
    projected = basis.T @ y

    if len(np.unique(units)) < 2:
        units = np.arange(len(labels)) * 4 // len(labels)  # one person: quarters of their time stand in
    # The last axis is the intercept, which is not shrunk.
    axes = np.hstack([basis, root / np.sqrt(len(labels))])
    shrinks = np.c_[power / (power + STRENGTHS[:, None]), np.ones(len(STRENGTHS))]
    residuals = y - basis @ (shrinks[:, :-1, None] * projected)
    errors = np.zeros(len(STRENGTHS))
    for unit in np.unique(units):
        own = units == unit
        errors += (_left_out(axes[own] * np.sqrt(shrinks)[:, None], residuals[:, own]) ** 2).sum(axis=(1, 2))
    strength = STRENGTHS[errors.argmin()]

    weights = x.T @ (basis @ (projected / (power + strength)[:, None])) / scale[:, None]
    return Ridge(weights, np.where(counts > 0, share - centre @ weights, -np.inf), float(strength))


def _principal_axes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Squared singular values and left singular vectors, through the smaller of the two Gram matrices."""
    wide = x.shape[1] > len(x)
    power, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = power > 1e-6
    power, vectors = power[kept], vectors[:, kept]
    return power, vectors if wide else x @ vectors / np.sqrt(power)


def _left_out(factor: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """One unit's errors had it been left out, for each strength. Its block of the hat matrix is F F'."""
    rows, rank = factor.shape[1:]
    if rows <= rank:
        return np.linalg.solve(np.eye(rows) - factor @ factor.mT, residuals)
    return residuals + factor @ np.linalg.solve(np.eye(rank) - factor.mT @ factor, factor.mT @ residuals)
