"""Where gaze will be, as a distribution for each of several times."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import ArrayLike

from gazebench.errors import ConfigError

MIN_HORIZON_MS, MAX_HORIZON_MS = 50, 1000
MEMORY_MS = 20_000.0  # how far back a forecast reads the samples
STALE_MS = 500.0  # gaze that has been lost for longer gets no forecast
# Fibonacci lattices, as a size and a stride. Their points stand in for a component in integrals.
COARSE_LATTICE, FINE_LATTICE = (21, 13), (233, 144)
MEDIAN_ITERATIONS = 6  # more lower the expected error by under 0.01%
ROWS_AT_ONCE = 256


def check_horizon(horizon_ms: float) -> None:
    if np.ndim(horizon_ms) or not MIN_HORIZON_MS <= horizon_ms <= MAX_HORIZON_MS:
        raise ConfigError(
            f"horizon_ms must be one number from {MIN_HORIZON_MS} to {MAX_HORIZON_MS}, not {horizon_ms}."
        )


@dataclass(frozen=True, eq=False)
class Forecast:
    """A mixture of logistics over yaw and pitch for each time. All is NaN where no recent gaze is known."""

    weights: np.ndarray  # (n, components)
    means_deg: np.ndarray  # (n, components, 2)
    scales_deg: np.ndarray  # (n, components, 2)
    stretch: np.ndarray | float = 1.0  # (n,): how far the mixture is widened around `position_deg`

    def __len__(self) -> int:
        return len(self.weights)

    def rows(self, rows: slice, stretch: np.ndarray | float = 1.0) -> Forecast:
        """Those of some times, with this stretch. The positions of all are found once, and shared."""
        part = Forecast(self.weights[rows], self.means_deg[rows], self.scales_deg[rows], stretch)
        vars(part)["position_deg"] = self.position_deg[rows]
        return part

    @cached_property
    def position_deg(self) -> np.ndarray:
        """The best guess, shape (n, 2): the geometric median, whose expected distance from gaze is least."""

        def median(points: np.ndarray, mass: np.ndarray, rows: slice) -> np.ndarray:
            guess = (mass * points).sum(1, keepdims=True)
            for _ in range(MEDIAN_ITERATIONS):  # Weiszfeld's
                pull = mass / (np.abs(points - guess) + 1e-3)
                guess = np.vecdot(pull, points)[:, None] * (1 / pull.sum(1, keepdims=True))
            return guess[:, 0]

        return self._integrate(median, COARSE_LATTICE)[:, None].view(float)

    def radius_deg(self, probability: float = 0.9, lattice: tuple[int, int] = FINE_LATTICE) -> np.ndarray:
        """The radius of the circle around `position_deg` that holds gaze with this probability."""
        if not 0 < probability < 1:
            raise ConfigError(f"probability must be between 0 and 1, not {probability}.")
        centre = _as_complex(self.position_deg)

        def radius(points: np.ndarray, mass: np.ndarray, rows: slice) -> np.ndarray:
            distance = np.abs(points - centre[rows, None])
            row, order = np.arange(len(distance)), distance.argsort(axis=1)
            held = mass[row[:, None], order].cumsum(axis=1)
            return distance[row, order[row, (held[:, :-1] < probability).sum(axis=1)]]

        return self.stretch * self._integrate(radius, lattice)

    def contains(self, points_deg: ArrayLike, probability: float = 0.9) -> np.ndarray:
        """Whether each time's point, from an array of shape (n, 2), lies in its circle."""
        return np.linalg.norm(points_deg - self.position_deg, axis=-1) <= self.radius_deg(probability)

    def sample(self, count: int = 1, seed: int | np.random.Generator = 0) -> np.ndarray:
        """Draws of the position, shape (n, count, 2)."""
        rng = np.random.default_rng(seed)
        edges = self.weights.cumsum(axis=1)[:, None, :-1]
        chosen = np.arange(len(self))[:, None], (rng.random((len(self), count, 1)) > edges).sum(axis=2)
        draws = self.means_deg[chosen] + self.scales_deg[chosen] * rng.logistic(size=(len(self), count, 2))
        if np.all(self.stretch == 1):  # as in generation, which need not wait for the position
            return draws
        centre = self.position_deg[:, None]
        return centre + np.reshape(self.stretch, (-1, 1, 1)) * (draws - centre)

    def _integrate(
        self, function: Callable[[np.ndarray, np.ndarray, slice], np.ndarray], lattice: tuple[int, int]
    ) -> np.ndarray:
        """`function` of points, as yaw + i pitch, and of their masses, a few rows at a time."""
        standard, size = _standard_points(*lattice), lattice[0]
        parts = []
        for first in range(0, max(len(self), 1), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            mass = (self.weights[rows] / size).repeat(size, axis=1)
            points = _as_complex(self.means_deg[rows, :, None] + self.scales_deg[rows, :, None] * standard)
            parts.append(function(points.reshape(mass.shape), mass, rows))
        return np.concatenate(parts)


@cache
def _standard_points(size: int, stride: int) -> np.ndarray:
    """Equally likely points of a pair of standard logistics."""
    steps = np.arange(size) - size // 2
    uniform = (np.stack([steps, steps * stride], axis=1) + size // 2) % size + 0.5
    return np.log(uniform / (size - uniform))


def _as_complex(pairs: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pairs, float).view(complex)[..., 0]
