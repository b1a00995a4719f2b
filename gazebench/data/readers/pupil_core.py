"""Pupil Core, as exported by Pupil Player."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from gazebench.data.dataset import Reader
from gazebench.data.geometry import on_frame, pixels_to_angles, ray_to_angles, unit_rays
from gazebench.data.readers.files import find_files
from gazebench.data.readers.sheet import Sheet, sidecar_errors
from gazebench.data.recording import FIXATION, SACCADE, UNLABELLED, Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

POINT = ["gaze_point_3d_x", "gaze_point_3d_y", "gaze_point_3d_z"]
POSITION = ["norm_pos_x", "norm_pos_y"]
LAYOUTS = [
    [time, "confidence", *gaze] for gaze in (POINT, POSITION) for time in ("gaze_timestamp", "timestamp")
]


class PupilCoreReader(Reader):
    min_confidence: float = Field(0.6, ge=0, le=1)
    # The scene camera, needed only for exports without 3D gaze points.
    size_px: tuple[PositiveFloat, PositiveFloat] | None = None
    fov_deg: float | None = Field(None, gt=0, lt=180)

    @model_validator(mode="after")
    def _whole_camera(self) -> Self:
        if (self.size_px is None) != (self.fov_deg is None):
            raise ValueError("set both size_px and fov_deg, or neither")
        return self

    def find(self, root: Path) -> list[Path]:
        return find_files(root, r".*\.csv(\.gz)?" if root.is_file() else r"gaze_positions\.csv(\.gz)?")

    def recognises(self, root: Path) -> bool:
        return any(Sheet.fits(path, *LAYOUTS) for path in self.find(root))

    def stem(self, path: Path) -> Path:
        return path.parents[2] if path.parent.parent.name == "exports" else path.parent

    def read(self, path: Path) -> Recording:
        sheet = Sheet(path, *LAYOUTS)
        time = sheet.layout[0]
        optional = [name for name in (*POSITION, "world_index") if name in sheet]
        rows = sheet.samples(time, [*sheet.layout[1:], *optional])
        time_s = rows[time].to_numpy()
        valid = rows["confidence"].to_numpy() >= self.min_confidence
        if POINT[0] in rows and np.isfinite(rows[POINT[0]].to_numpy()).any():
            right, down, forward = unit_rays(np.stack([rows[name].to_numpy() for name in POINT]))
            side = np.where(forward < 0, -1, 1)  # a point behind the camera is mirrored
            angles = ray_to_angles(side * right, side * -down, side * forward)
        elif self.size_px and self.fov_deg and set(POSITION) <= set(rows.columns):
            x, y = (rows[name].to_numpy() for name in POSITION)
            x_px, y_px = x * self.size_px[0], (1 - y) * self.size_px[1]
            angles = pixels_to_angles(x_px, y_px, self.size_px, self.fov_deg)
            valid &= on_frame(x, y, (1, 1))
        else:
            raise DataError(
                "it has no 3D gaze points. To use norm_pos_x and norm_pos_y, give the scene camera's size_px "
                "and fov_deg."
            )
        if blinks := _events(path.with_name("blinks.csv"), s_per_duration=1):
            valid &= ~_within(time_s, *blinks)
        label = None
        if fixations := _events(path.with_name("fixations.csv"), s_per_duration=1e-3):
            covered = (time_s >= fixations[0].min()) & (time_s <= fixations[1].max())
            label = np.select([_within(time_s, *fixations), covered], [FIXATION, SACCADE], UNLABELLED)
        frame = rows["world_index"].to_numpy() if "world_index" in rows else None
        return make_recording(
            time_s,
            *angles,
            valid,
            ns_per_tick=10**9,
            label=label,
            frame=frame if frame is not None and (np.abs(frame) < 2**53).all() else None,
            group=self._shared_source(path),
        )

    def _shared_source(self, path: Path) -> str | None:
        """Several exports of one recording may overlap, so they must share a split."""
        folder = self.stem(path)
        return folder.name if len(list(folder.glob("exports/*/gaze_positions.csv*"))) > 1 else None


def _events(path: Path, s_per_duration: float) -> tuple[np.ndarray, np.ndarray] | None:
    """The starts and ends of the events in a sidecar, in seconds."""
    if not path.is_file():
        return None
    with sidecar_errors(path):
        try:
            rows = Sheet(path, ["start_timestamp", "duration"]).read("start_timestamp", ["duration"])
        except Unusable:
            return None
        start_s, duration = rows["start_timestamp"].to_numpy(), rows["duration"].to_numpy()
        if not (duration >= 0).all():
            raise DataError("an event has no duration")
    return start_s, start_s + duration * s_per_duration + 1e-6  # an event ends on its last sample


def _within(time_s: np.ndarray, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(start_s), time_s, side="right") > np.searchsorted(np.sort(end_s), time_s)
