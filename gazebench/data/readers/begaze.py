"""Sample exports of SMI BeGaze, as in EGTEA Gaze+."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field

from gazebench.data.dataset import Reader
from gazebench.data.geometry import on_frame, pixels_to_angles
from gazebench.data.readers.files import find_files, open_bytes
from gazebench.data.readers.sheet import MissingColumns, Sheet
from gazebench.data.recording import FIXATION, SACCADE, UNLABELLED, Recording, make_recording
from gazebench.errors import DataError

EYES = "BLR"  # both, if the export has that
LAYOUTS = [["Time", f"{eye} POR X [px]", f"{eye} POR Y [px]"] for eye in EYES]
MESSAGE_ROW = rb"#|\d+[\t,;]MSG"
EGTEA_NAME = re.compile(r"(O?P\d+)-R\d+-")
TIMECODE = r"^\d\d:\d\d:\d\d:\d\d$"


class BeGazeReader(Reader):
    fov_deg: float = Field(60, gt=0, lt=180)  # across the frame; the header's distances are placeholders
    video_fps: int = Field(24, ge=1, le=100)  # turns HH:MM:SS:FF into frame numbers

    def find(self, root: Path) -> list[Path]:
        # A damaged EGTEA file is still claimed, so that it is reported instead of skipped.
        paths = find_files(root, r".*\.txt(\.gz)?")
        return [path for path in paths if EGTEA_NAME.match(path.name) or _is_export(path)]

    def stem(self, path: Path) -> Path:
        stem = super().stem(path)
        while stem.parent.name == "gaze_data":
            stem = stem.parent.with_name(stem.name)
        return stem

    def read(self, path: Path) -> Recording:
        try:
            sheet = Sheet(path, *LAYOUTS)
        except MissingColumns:
            if b"Table Header for" in _head(path):
                raise DataError(
                    "this BeGaze export lists events, not gaze samples. Export the raw data instead."
                ) from None
            raise
        time, x, y = sheet.layout
        events = sheet.optional(*(f"{eye} Event Info" for eye in EYES))[:1]
        rows = sheet.samples(time, [x, y], events + sheet.optional("Frame"), MESSAGE_ROW)
        width, height = _frame_size_px(sheet.preamble)
        x_px, y_px = rows[x].to_numpy(), rows[y].to_numpy()
        valid = on_frame(x_px, y_px, (width, height))
        label = None
        if events:
            label = np.full(len(rows), UNLABELLED, np.int8)
            for name, code in ("Fixation", FIXATION), ("Saccade", SACCADE):
                label[rows[events[0]].eq_missing(name).to_numpy()] = code
            valid &= label != UNLABELLED  # blinks hold plausible positions
        person = EGTEA_NAME.match(path.name)
        return make_recording(
            rows[time].to_numpy(),
            *pixels_to_angles(x_px, y_px, (width, height), self.fov_deg),
            valid,
            ns_per_tick=1000,
            label=label,
            frame=self._frames(rows["Frame"]) if "Frame" in rows else None,
            participant=person[1] if person else None,
        )

    def _frames(self, cells: pl.Series) -> np.ndarray | None:
        if cells.null_count() == len(cells):
            return None
        if not (frames := cells.cast(pl.Int64, strict=False)).null_count():
            return frames.to_numpy()
        if not cells.str.contains(TIMECODE).all(ignore_nulls=False):
            raise DataError("Frame must hold whole numbers throughout, or HH:MM:SS:FF throughout")
        digits = cells.str.replace_all(":", "", literal=True).cast(pl.Int64, strict=False).to_numpy()
        hours, minutes, seconds, frame = (digits // 100**place % 100 for place in (3, 2, 1, 0))
        if frame.max() >= self.video_fps:
            raise DataError(
                f"Frame counts to {frame.max()} within a second. Set video_fps to the video's rate."
            )
        return ((hours * 60 + minutes) * 60 + seconds) * self.video_fps + frame


def _head(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(4096)


def _is_export(path: Path) -> bool:
    try:
        return bool(re.search(rb"\[BeGaze\]|\[iView\]|POR X \[px\]", _head(path)))
    except DataError:  # reading it will give the cause
        return True


def _frame_size_px(preamble: list[str]) -> tuple[int, int]:
    for line in preamble:
        if size := re.match(r"## Calibration Area:\W+([1-9]\d{1,4})\W+([1-9]\d{1,4})\W*$", line):
            return int(size[1]), int(size[2])
    raise DataError("its header has no Calibration Area, which gives the size of the frame in pixels")
