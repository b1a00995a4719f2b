"""The settings of a scene camera or a screen, for exports that give gaze only as a position in it."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from gazebench.data.reader import Reader


class CameraReader(Reader):
    size_px: tuple[PositiveFloat, PositiveFloat] | None = None
    fov_deg: float | None = Field(None, gt=0, lt=180)  # across the frame

    @model_validator(mode="after")
    def _whole_camera(self) -> Self:
        if (self.size_px is None) != (self.fov_deg is None):
            raise ValueError("set both size_px and fov_deg, or neither")
        return self
