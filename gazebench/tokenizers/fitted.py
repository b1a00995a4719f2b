"""Quantizers that learn from training data. What they learn is held in fields, so it saves as JSON."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
lazy from sklearn import cluster
lazy from threadpoolctl import threadpool_limits

from gazebench.errors import DataError
from gazebench.tokenizers.quantizers import SLACK, Cells, Quantizer, cell_pairs

MAX_KMEANS_POINTS = 200_000
MAX_CENTRES = 4096  # about 50 of those points for each, and over a minute to fit
DISTANCES_AT_ONCE = 2**18


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each point, the number of the nearest centre."""
    half_norm = (centres**2).sum(axis=1) / 2
    chunks = np.array_split(points, len(points) * len(centres) // DISTANCES_AT_ONCE + 1)
    return np.concatenate([np.argmin(half_norm - chunk @ centres.T, axis=1) for chunk in chunks])


class Fitted(Quantizer):
    """Subclass this for a quantizer that learns."""

    codebook: str = "source"  # whose training split a job fits on: source, pooled or a dataset's name

    def fit(self, values_deg: np.ndarray, seed: int) -> Self:
        """A copy that has learnt from `values_deg`."""
        raise NotImplementedError


class Standardised(Fitted):
    """No bins: values stay continuous, in standard deviations from the training mean."""

    mean_deg: tuple[float, float] = (0, 0)
    std_deg: tuple[PositiveFloat, PositiveFloat] = (1, 1)

    def fit(self, values_deg: np.ndarray, seed: int) -> Self:
        std = values_deg.std(axis=0)
        # An axis that never moves has no scale to remove.
        scale = np.where(std > 1e-9, std, 1.0)
        mean = values_deg.mean(axis=0)
        return self.model_copy(update={"mean_deg": tuple(mean.tolist()), "std_deg": tuple(scale.tolist())})

    def standardise(self, values_deg: np.ndarray) -> np.ndarray:
        return (values_deg - self.mean_deg) / self.std_deg

    def restore_deg(self, standardised: np.ndarray) -> np.ndarray:
        return standardised * self.std_deg + self.mean_deg


class KMeans(Standardised):
    """The nearest of `k` centres, in standardised units."""

    k: int = Field(128, ge=1)
    centres: tuple[tuple[float, float], ...] = ()

    @model_validator(mode="after")
    def _has_k_centres(self) -> Self:
        if len(self.centres) not in (0, self.k):
            raise ValueError(f"k is {self.k}, but there are {len(self.centres)} centres")
        if self.k > MAX_CENTRES and not self.centres:  # a stored codebook opens at any size
            raise ValueError(f"k={self.k} is over the limit of {MAX_CENTRES:,} centres")
        return self

    @property
    def size(self) -> int:
        return self.k

    def fit(self, values_deg: np.ndarray, seed: int) -> Self:
        scaled = super().fit(values_deg, seed)
        points = scaled.standardise(values_deg)
        if len(points) > MAX_KMEANS_POINTS:
            points = np.random.default_rng(seed).choice(points, MAX_KMEANS_POINTS, replace=False)
        distinct = len(np.unique(points[:, 0] + 1j * points[:, 1]))
        if distinct < self.k:
            raise DataError(
                f"{self.k} centres cannot be fitted to {distinct} distinct values. Lower tokenizer.k."
            )
        kmeans = cluster.KMeans(self.k, n_init=1, random_state=seed)  # loads the library that is limited next
        with threadpool_limits(1):  # threads change the order of the sums, and so the codebook
            centres = kmeans.fit(points).cluster_centers_
        return scaled.model_copy(update={"centres": tuple(map(tuple, centres.tolist()))})

    def encode(self, values_deg: np.ndarray) -> np.ndarray:
        return nearest(self.standardise(values_deg), np.array(self.centres))

    def centres_deg(self) -> np.ndarray:
        return self.restore_deg(np.array(self.centres))


class Quantile(Fitted):
    """A grid whose columns, and whose rows, hold equal shares of the training values."""

    grid: Cells = (16, 12)
    # For each axis, alternately the median of a bin and the edge after it.
    quantiles_deg: tuple[tuple[float, ...], ...] = ()

    @property
    def size(self) -> int:
        return self.grid[0] * self.grid[1]

    def fit(self, values_deg: np.ndarray, seed: int) -> Self:
        quantiles = tuple(
            tuple(np.quantile(axis, np.arange(1, 2 * cells) / (2 * cells)).tolist())
            for axis, cells in zip(values_deg.T, self.grid, strict=True)
        )
        return self.model_copy(update={"quantiles_deg": quantiles})

    def encode(self, values_deg: np.ndarray) -> np.ndarray:
        column, row = (
            np.searchsorted(quantiles[1::2], axis + SLACK)
            for axis, quantiles in zip(values_deg.T, self.quantiles_deg, strict=True)
        )
        return row * self.grid[0] + column

    def centres_deg(self) -> np.ndarray:
        return cell_pairs(*(np.array(quantiles[::2]) for quantiles in self.quantiles_deg))
