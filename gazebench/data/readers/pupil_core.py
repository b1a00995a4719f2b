"""Pupil Core, as exported by Pupil Player."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field

from gazebench.data.eyes import combine_eyes
from gazebench.data.geometry import on_frame, pixels_to_rays, ray_to_angles, unit_rays
from gazebench.data.readers.camera import CameraReader
from gazebench.data.readers.cells import typed
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.content import find_by_content, mentions
from gazebench.data.readers.files import find_files, is_file
from gazebench.data.readers.pupil_events import Intervals, labels_from
from gazebench.data.readers.sheet import Sheet, sidecar_errors
from gazebench.data.recording import Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

OWN_NAME = r"gaze_positions\.csv(\.gz)?"
POINT = ["gaze_point_3d_x", "gaze_point_3d_y", "gaze_point_3d_z"]
POSITION = ["norm_pos_x", "norm_pos_y"]
TIMES = "gaze_timestamp", "timestamp", "world_timestamp"  # as versions of Pupil Player have named it
LAYOUTS = [[time, "confidence", *gaze] for gaze in (POINT, POSITION) for time in TIMES]
MAX_BLINK_S = 1.0
CLOCK_JUMP_S, MAX_CLOCK_JUMPS, CLOSED_JUMP_S = 60.0, 10, 1.0


class PupilCoreReader(CameraReader):
    min_confidence: float = Field(0.6, ge=0, le=1)

    def find(self, root: Path) -> list[Path]:
        paths = find_by_content(root, OWN_NAME, rb"norm.pos.x|gaze_point_3d_x", *LAYOUTS)
        return [path for path in paths if _has_own_name(path) or not _holds_pupils(path)]

    def recognises(self, root: Path) -> bool:
        return any(Sheet.fits(path, *LAYOUTS) for path in self.find(root))

    def stem(self, path: Path) -> Path:
        if not _has_own_name(path):
            return super().stem(path)
        return path.parents[2] if path.parent.parent.name == "exports" else path.parent

    def sidecars(self, path: Path) -> list[Path]:
        return [_sidecar(path, "blinks"), _sidecar(path, "fixations")]

    def read(self, path: Path) -> Recording:
        sheet = Sheet(path, *LAYOUTS)
        time = sheet.layout[0]
        numbers = [*sheet.layout[1:], *sheet.optional("world_index")]
        if self.size_px:
            numbers += sheet.optional(*POSITION)
        cells = sheet.cells(time, numbers, sheet.optional("base_data"))
        rows = typed(cells, time, numbers)
        time_s, remarks = rows[time].to_numpy(), []
        if (steady_s := _without_jumps(time_s)) is not time_s:
            rows = rows.with_columns(pl.Series(time, steady_s))
            remarks.append("have a clock that jumps, so their samples stay in file order, with a short gap")
        check_clock(rows, time)
        rays = self._rays(rows)
        rays[:, ~(rows["confidence"].to_numpy() >= self.min_confidence)] = np.nan
        if blinks := _events(path, "blinks", s_per_duration=1):
            # The detector can miss the end of a blink. Eyes that are really shut have a low confidence.
            short = blinks.end - blinks.start <= MAX_BLINK_S
            rays[:, Intervals(blinks.start[short], blinks.end[short]).hold(time_s)] = np.nan
            if not short.all():
                remarks.append(f"have blinks of over {MAX_BLINK_S:g} s in blinks.csv, which are ignored")
        if "base_data" in rows:
            rays = _as_binocular(steady_s, rays, rows["base_data"])
        frame = rows["world_index"].to_numpy() if "world_index" in rows else None
        recording = make_recording(
            steady_s,
            *ray_to_angles(*rays),
            ns_per_tick=10**9,
            label=labels_from(_events(path, "fixations", s_per_duration=1e-3), time_s),
            frame=frame if frame is not None and (np.abs(frame) < 2**53).all() else None,
            group=_shared_source(path),
        )
        return replace(recording, remarks=tuple(remarks))

    def _rays(self, rows: pl.DataFrame) -> np.ndarray:
        if POINT[0] in rows and np.isfinite(rows[POINT[0]].to_numpy()).any():
            right, down, forward = unit_rays(np.stack([rows[name].to_numpy() for name in POINT]))
            side = np.where(forward < 0, -1, 1)  # a point behind the camera is mirrored
            return side * np.stack([right, -down, forward])
        if not (self.size_px and self.fov_deg and set(POSITION) <= set(rows.columns)):
            raise DataError(
                "it has no 3D gaze points. To use norm_pos_x and norm_pos_y, give the scene camera's size_px "
                "and fov_deg."
            )
        x, y = (rows[name].to_numpy() for name in POSITION)
        x_px, y_px = np.where(on_frame(x, y, (1, 1)), x * self.size_px[0], np.nan), (1 - y) * self.size_px[1]
        return unit_rays(pixels_to_rays(x_px, y_px, self.size_px, self.fov_deg))


def _has_own_name(path: Path) -> bool:
    return bool(re.fullmatch(OWN_NAME, path.name, re.IGNORECASE))


def _holds_pupils(path: Path) -> bool:
    """Whether these are the pupils' positions in the eye cameras, which have the same columns and more."""
    return mentions(path, b"diameter") and not mentions(path, b"gaze_point_3d_x")


def _shared_source(path: Path) -> str | None:
    """Several exports of one recording may overlap, so they must share a split."""
    exports = path.parent.parent
    return (
        exports.parent.name if exports.name == "exports" and len(find_files(exports, OWN_NAME)) > 1 else None
    )


def _sidecar(gaze_path: Path, kind: str) -> Path:
    """It is named like the gaze's file: `walk_blinks.csv` for `walk_gaze_positions.csv` or `walk.csv`."""
    name = gaze_path.name.removesuffix(".gz")
    if "gaze_positions" in name:
        return gaze_path.with_name(name.replace("gaze_positions", kind))
    return gaze_path.with_name(f"{Path(name).stem}_{kind}.csv")


def _events(gaze_path: Path, kind: str, s_per_duration: float) -> Intervals | None:
    if not is_file(path := _sidecar(gaze_path, kind)):
        return None
    with sidecar_errors(path):
        try:
            rows = Sheet(path, ["start_timestamp", "duration"]).read("start_timestamp", ["duration"])
        except Unusable:
            return None
        start_s, duration = rows["start_timestamp"].to_numpy(), rows["duration"].to_numpy()
        if not (duration >= 0).all():
            raise DataError("an event has no duration")
    return Intervals(start_s, start_s + duration * s_per_duration + 1e-6)  # an event ends on its last sample


def _without_jumps(time_s: np.ndarray) -> np.ndarray:
    """Pupil Capture cannot pause, but its clock can be set as it records. Each jump becomes a short gap."""
    if len(time_s) < 2 or np.diff(np.sort(time_s, kind="stable")).max() <= CLOCK_JUMP_S:
        return time_s
    step_s = np.diff(time_s, prepend=time_s[0])
    jumps = np.abs(step_s) > CLOCK_JUMP_S
    if jumps.sum() > MAX_CLOCK_JUMPS:
        raise DataError(f"its clock jumps by over a minute {jumps.sum()} times, so its rows mix two clocks")
    return time_s - np.cumsum(np.where(jumps, step_s - CLOSED_JUMP_S, 0))


def _as_binocular(time_s: np.ndarray, rays: np.ndarray, base_data: pl.Series) -> np.ndarray:
    """Move the rays that come from one eye alone to where both would look.

    They are off by a few degrees, so each change between one eye and two would look like a saccade.
    `base_data` lists a row's pupils, as `timestamp-eye`.
    """
    seen = np.isfinite(rays).all(axis=0)
    alone = ~base_data.str.contains(" ", literal=True)
    eyes = [seen & (alone & base_data.str.ends_with(eye)).fill_null(False).to_numpy() for eye in ("-0", "-1")]
    if not (eyes[0].any() or eyes[1].any()):
        return rays
    both = seen & ~eyes[0] & ~eyes[1]
    if not both.any():
        return combine_eyes(*(np.where(own, rays, np.nan) for own in eyes))
    order = np.argsort(time_s, kind="stable")
    beside_both = np.empty(len(both), bool)
    beside_both[order] = np.convolve(both[order], [1, 0, 1])[1:-1] > 0
    binocular = order[both[order]]
    for own in eyes:
        # The offset shows in a row that is next to one from both eyes, and changes evenly between those.
        if len(anchors := order[(own & beside_both)[order]]):
            for axis in rays:
                offset = axis[anchors] - np.interp(time_s[anchors], time_s[binocular], axis[binocular])
                axis[own] -= np.interp(time_s[own], time_s[anchors], offset)
    return rays
