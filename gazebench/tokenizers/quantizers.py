"""Quantizers whose bins are fixed in advance."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from gazebench.settings import Settings

SLACK = 1e-9  # keeps a value on an edge in one bin, however it was rounded
Cells = Annotated[tuple[PositiveInt, PositiveInt], Field(description="columns and rows")]


class Quantizer(Settings):
    """Subclass this for a new quantizer. Values are degrees, shape (n, 2)."""

    @property
    def size(self) -> int:
        """The number of bins."""
        raise NotImplementedError

    def encode(self, values_deg: np.ndarray) -> np.ndarray:
        """The bin of each value."""
        raise NotImplementedError

    def centres_deg(self) -> np.ndarray:
        """What each bin decodes to, shape (size, 2)."""
        raise NotImplementedError

    def outside(self, values_deg: np.ndarray) -> np.ndarray:
        """Which values lie beyond the range of the bins."""
        return np.zeros(len(values_deg), bool)


class OneBin(Quantizer):
    @property
    def size(self) -> int:
        return 1

    def encode(self, values_deg: np.ndarray) -> np.ndarray:
        return np.zeros(len(values_deg), int)

    def centres_deg(self) -> np.ndarray:
        return np.zeros((1, 2))


class Bounded(Quantizer):
    """Values beyond the range are clipped to the nearest bin, or get a token of their own."""

    out_of_range: Literal["clip", "token"] = "clip"


class Grid(Bounded):
    """Equal cells over plus and minus `range_deg`."""

    grid: Cells = (24, 18)
    range_deg: tuple[PositiveFloat, PositiveFloat] = (24, 18)

    @property
    def size(self) -> int:
        return self.grid[0] * self.grid[1]

    def encode(self, values_deg: np.ndarray) -> np.ndarray:
        unit = self._compress(values_deg / self.range_deg)
        column, row = floor_into((unit + 1) / 2 * self.grid, np.array(self.grid)).T
        return row * self.grid[0] + column

    def centres_deg(self) -> np.ndarray:
        columns, rows = ((np.arange(cells) + 0.5) / cells * 2 - 1 for cells in self.grid)
        return self._expand(cell_pairs(columns, rows)) * self.range_deg

    def outside(self, values_deg: np.ndarray) -> np.ndarray:
        return (np.abs(values_deg) - SLACK > self.range_deg).any(axis=1)

    def _compress(self, unit: np.ndarray) -> np.ndarray:
        return unit

    def _expand(self, unit: np.ndarray) -> np.ndarray:
        return unit


class MuLaw(Grid):
    """A grid whose cells grow logarithmically away from zero along each axis."""

    mu: float = Field(100, gt=0)

    def _compress(self, unit: np.ndarray) -> np.ndarray:
        return np.sign(unit) * np.log1p(self.mu * np.abs(unit)) / np.log1p(self.mu)

    def _expand(self, unit: np.ndarray) -> np.ndarray:
        return np.sign(unit) * np.expm1(np.abs(unit) * np.log1p(self.mu)) / self.mu


class Polar(Bounded):
    """Equal rings of amplitude, cut into sectors that are centred on right, and so on up, left and down."""

    rings: PositiveInt = 12
    sectors: PositiveInt = 24
    radius_deg: PositiveFloat = 24
    angle_only: bool = False  # keep the amplitude and drop the direction

    @property
    def size(self) -> int:
        return self.rings * self._sectors

    @property
    def _sectors(self) -> int:
        return 1 if self.angle_only else self.sectors

    def encode(self, values_deg: np.ndarray) -> np.ndarray:
        right, up, sectors = values_deg[:, 0], values_deg[:, 1], self._sectors
        ring = floor_into(self._to_unit(np.hypot(right, up)) * self.rings, self.rings)
        sector = np.floor(np.arctan2(up, right) / (2 * np.pi) * sectors + 0.5 + SLACK).astype(int)
        return ring * sectors + sector % sectors

    def centres_deg(self) -> np.ndarray:
        heading, radius = cell_pairs(
            np.arange(self._sectors) / self._sectors * 2 * np.pi,
            self._from_unit((np.arange(self.rings) + 0.5) / self.rings),
        ).T
        return np.stack([radius * np.cos(heading), radius * np.sin(heading)], axis=1)

    def outside(self, values_deg: np.ndarray) -> np.ndarray:
        return np.hypot(values_deg[:, 0], values_deg[:, 1]) - SLACK > self.radius_deg

    def _to_unit(self, amplitude_deg: np.ndarray) -> np.ndarray:
        return amplitude_deg / self.radius_deg

    def _from_unit(self, unit: np.ndarray) -> np.ndarray:
        return unit * self.radius_deg


class LogPolar(Polar):
    """Rings that grow by one factor from `inner_deg` to `radius_deg`. Less motion joins the first ring."""

    rings: PositiveInt = 8
    sectors: PositiveInt = 8
    inner_deg: PositiveFloat = 0.1

    @model_validator(mode="after")
    def _rings_have_room(self) -> Self:
        if self.inner_deg >= self.radius_deg:
            raise ValueError(f"inner_deg ({self.inner_deg}) must be under radius_deg ({self.radius_deg})")
        return self

    def _to_unit(self, amplitude_deg: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(amplitude_deg / self.inner_deg, 1)) / np.log(
            self.radius_deg / self.inner_deg
        )

    def _from_unit(self, unit: np.ndarray) -> np.ndarray:
        return self.inner_deg * (self.radius_deg / self.inner_deg) ** unit


def floor_into(position: np.ndarray, bins: np.ndarray | int) -> np.ndarray:
    """Bin numbers, clipped."""
    return np.minimum(np.maximum(position + SLACK, 0), bins - 1).astype(int)


def cell_pairs(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Every (column, row) pair, row by row."""
    return np.stack([axis.ravel() for axis in np.meshgrid(columns, rows)], axis=1)
