"""Yaw and pitch from a table's columns of angles, directions or positions in a camera's frame."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, PositiveFloat

from gazebench.data.eyes import combine_eyes
from gazebench.data.geometry import on_frame, pixels_to_angles, ray_to_angles, seen_from_head, unit_rays
from gazebench.data.screening import Unusable
from gazebench.errors import DataError
from gazebench.settings import Settings

VECTORS = {
    "direction_columns": "xyz",
    "other_eye_columns": "xyz",
    "head_columns": "xyzw",
    "pixel_columns": "xy",
}
MEASURED_VALUES = 20  # an axis with fewer distinct values was made up, so its zeros are meant


def _as_names(value: Any) -> Any:
    return [
        str(name)
        for name in (value if isinstance(value, Iterable) and not isinstance(value, str) else [value])
    ]


Names = Annotated[tuple[str, ...], BeforeValidator(_as_names)]


class GazeColumns(Settings):
    """Gaze comes from `direction_columns` if set, else from `pixel_columns` if set, else from two angles.

    Each of VECTORS names a column for each component, or one column whose cells hold them all.
    """

    yaw_column: str = "yaw_deg"
    pitch_column: str = "pitch_deg"
    angle_unit: Literal["deg", "rad"] = "deg"
    keep_zeros: bool = False  # angles of exactly (0, 0) are gaze, not a lost sample

    direction_columns: Names | None = None
    other_eye_columns: Names | None = None
    head_columns: Names | None = None  # a quaternion, which makes the directions the world's
    axes: Literal["xyz", "xzy", "yxz", "yzx", "zxy", "zyx"] = "xyz"  # which are right, up and forward

    pixel_columns: Names | None = None  # from the top left
    pixel_unit: Literal["px", "fraction"] = "px"
    size_px: tuple[PositiveFloat, PositiveFloat] | None = None
    fov_deg: float | None = Field(None, gt=0, lt=180)  # across the frame
    keep_off_frame: bool = False

    yaw_sign: Literal[1, -1] = 1
    pitch_sign: Literal[1, -1] = 1
    forward_sign: Literal[1, -1] = 1
    lost_value: float | None = None  # what every gaze column holds in a lost sample

    def gaze_columns(self) -> list[str]:
        vectors = [name for setting in VECTORS for name in getattr(self, setting) or ()]
        return vectors or [self.yaw_column, self.pitch_column]

    def components(self, setting: str) -> list[str]:
        """The columns of one of VECTORS, once a cell that holds it whole has been taken apart."""
        names = list(getattr(self, setting) or ())
        return [f"{names[0]} ({axis})" for axis in VECTORS[setting]] if len(names) == 1 else names

    def angles(self, rows: pl.DataFrame, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.direction_columns:
            yaw, pitch = self._from_directions(rows, valid)
        elif self.size_px and self.fov_deg:
            yaw, pitch = self._from_pixels(rows, valid, self.size_px, self.fov_deg)
        else:
            yaw, pitch = self._from_angles(rows, valid)
        return self.yaw_sign * yaw, self.pitch_sign * pitch

    def _values(self, rows: pl.DataFrame, names: list[str], valid: np.ndarray) -> np.ndarray:
        values = np.stack([rows[name].to_numpy() for name in names])
        lost = ~valid | ~np.isfinite(values).all(axis=0)
        if self.lost_value is not None:
            lost |= (values == self.lost_value).all(axis=0)
        values[:, lost] = np.nan
        return values

    def _from_directions(self, rows: pl.DataFrame, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rays = unit_rays(self._values(rows, self.components("direction_columns"), valid))
        if self.other_eye_columns:
            rays = combine_eyes(rays, self._values(rows, self.components("other_eye_columns"), valid))
        if self.head_columns:
            if (seen := rays[:, np.isfinite(rays[0])]).size and not np.ptp(seen, axis=1).any():
                raise Unusable("frozen: the gaze direction never changes in the world's frame")
            rays = seen_from_head(rays, unit_rays(self._values(rows, self.components("head_columns"), valid)))
        right, up, forward = rays[["xyz".index(axis) for axis in self.axes]] * [[1], [1], [self.forward_sign]]
        if np.sum(forward <= 0) > np.sum(forward > 0):
            raise DataError("gaze mostly points backwards. Check direction_columns, axes and forward_sign.")
        return ray_to_angles(right, up, forward)

    def _from_pixels(
        self, rows: pl.DataFrame, valid: np.ndarray, size_px: tuple[float, float], fov_deg: float
    ) -> tuple[np.ndarray, np.ndarray]:
        x_px, y_px = self._values(rows, self.components("pixel_columns"), valid)
        if self.pixel_unit == "fraction":
            x_px, y_px = x_px * size_px[0], y_px * size_px[1]
        inside, seen = on_frame(x_px, y_px, size_px), np.abs(x_px) + np.abs(y_px) > 0
        if seen.any() and inside[seen].mean() < 0.5:
            raise DataError("most positions are outside size_px. Check pixel_unit, and count from a corner.")
        if seen.any() and np.median(np.maximum(x_px, y_px)[seen]) < min(1.5, max(size_px) / 100):
            raise DataError("positions are fractions of the frame, not pixels. Set pixel_unit=fraction.")
        kept = seen if self.keep_off_frame else inside
        return pixels_to_angles(np.where(kept, x_px, np.nan), y_px, size_px, fov_deg)

    def _from_angles(self, rows: pl.DataFrame, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angles = self._values(rows, [self.yaw_column, self.pitch_column], valid)
        zeros = (angles == 0).all(axis=0)
        if (
            zeros.any()
            and not self.keep_zeros
            and all(len(np.unique(axis)) > MEASURED_VALUES for axis in angles)
        ):
            angles[:, zeros] = np.nan
        yaw, pitch = np.degrees(angles) if self.angle_unit == "rad" else angles
        pitch = np.where((pitch >= 270) & (pitch <= 360), pitch - 360, pitch)  # as game engines count
        for name, degrees, limit in (self.yaw_column, yaw, 360), (self.pitch_column, pitch, 90):
            if (beyond := np.abs(degrees) > limit).any():
                raise DataError(
                    f"{name} is {degrees[beyond][0]:.4g} degrees at sample {beyond.argmax() + 1}, past "
                    f"{limit}. Check angle_unit, use pixel_columns for pixels, or mark lost samples with "
                    "lost_value or valid_column."
                )
        return yaw, pitch
