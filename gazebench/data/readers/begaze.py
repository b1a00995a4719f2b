"""Raw data that SMI BeGaze exports: the older kind under a ## header, and the newer table of many trials."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic import Field, PositiveFloat

from gazebench.data.eyes import combine_eyes
from gazebench.data.geometry import on_frame, pixels_to_rays, ray_to_angles
from gazebench.data.reader import Reader
from gazebench.data.readers.cells import Words
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.content import find_by_content, folder_name, mentions
from gazebench.data.readers.exports import event_labels, part_rows
from gazebench.data.readers.sheet import MissingColumns, Sheet
from gazebench.data.recording import UNLABELLED, Recording, make_recording
from gazebench.errors import DataError


class Eye(NamedTuple):
    """The names of one eye's columns."""

    x: str
    y: str
    event: str


OLDER_TIME, NEWER_TIME = "Time", "RecordingTime [ms]"
EYES = {  # both eyes together, left and right
    OLDER_TIME: [Eye(f"{eye} POR X [px]", f"{eye} POR Y [px]", f"{eye} Event Info") for eye in "BLR"],
    NEWER_TIME: [
        Eye(f"Point of Regard {eye} X [px]", f"Point of Regard {eye} Y [px]", f"Category {eye}")
        for eye in ("Binocular", "Left", "Right")
    ],
}
LAYOUTS = [[time, eye.x, eye.y] for time, eyes in EYES.items() for eye in eyes]
MARKER = rb"\[BeGaze\]|\[iView\]|POR.X.{1,2}px|Point.of.Regard"
MESSAGE_ROW = rb"#|\d+[\t,;]MSG"
GLASSES_PX = 1280, 960
EGTEA_NAME = re.compile(r"(O?P\d+)-R\d+-.*\.txt(\.gz)?")
TIMECODE = b"00:00:00:00\n"
AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")


class BeGazeReader(Reader):
    size_px: tuple[PositiveFloat, PositiveFloat] | None = None  # for an export that does not give it
    fov_deg: float = Field(60, gt=0, lt=180)  # across the frame; the header's distances are placeholders
    video_fps: int = Field(24, ge=1, le=100)  # turns HH:MM:SS:FF into frame numbers

    def find(self, root: Path) -> list[Path]:
        paths = find_by_content(root, EGTEA_NAME.pattern, MARKER)
        # People export events beside the samples. Alone, such a file is read for the message that it gives.
        return [path for path in paths if EGTEA_NAME.match(path.name) or not _lists_events(path)] or paths

    def stem(self, path: Path) -> Path:
        stem = super().stem(path)
        while folder_name(stem.parent) == "gaze_data":
            stem = stem.parent.with_name(stem.name)
        return stem

    def parts(self, path: Path) -> dict[str, Callable[[], Recording]]:
        try:
            sheet = Sheet(path, *LAYOUTS)
        except MissingColumns:
            if _lists_events(path):
                raise DataError(
                    "this BeGaze export lists events, not gaze samples. Export the raw data instead."
                ) from None
            raise
        if sheet.layout[0] == OLDER_TIME:
            return {"": partial(self.read_older, sheet)}
        eyes = _eyes(sheet)
        rows = sheet.read(
            NEWER_TIME, *_columns(eyes, sheet.optional("Participant", "Trial", "Category Group"))
        )
        if "Category Group" in rows:  # the others are annotations and the marks between trials
            rows = rows.filter(Words(rows["Category Group"]).among(["Eye"]))
        if "Trial" in rows:  # a custom trial repeats a stretch of a recorded one
            custom = pl.col("Trial").str.starts_with("CustomTrial").fill_null(False)
            rows = rows.filter(~custom | custom.all().over("Participant" if "Participant" in rows else 0))
        trials = part_rows(rows, ["Participant", "Trial"])
        group = self.stem(path).name if len(trials) > 1 else None
        return {name: partial(self._read_trial, trial, eyes, group) for name, trial in trials.items()}

    def read_older(self, sheet: Sheet) -> Recording:
        eyes = _eyes(sheet)
        rows = sheet.samples(OLDER_TIME, *_columns(eyes, sheet.optional("Frame")), MESSAGE_ROW)
        if not (size_px := _calibration_area_px(sheet.preamble) or self.size_px):
            raise DataError("its header has no Calibration Area. Set size_px to the frame's size in pixels.")
        yaw, pitch, label = self._gaze(rows, eyes, size_px)
        person = EGTEA_NAME.match(sheet.path.name)
        return make_recording(
            rows[OLDER_TIME].to_numpy(),
            yaw,
            pitch,
            ns_per_tick=1000,
            label=label,
            frame=self._frames(rows["Frame"]) if "Frame" in rows else None,
            participant=person[1] if person else None,
        )

    def _read_trial(self, rows: pl.DataFrame, eyes: list[Eye], group: str | None) -> Recording:
        check_clock(rows, NEWER_TIME)
        yaw, pitch, label = self._gaze(rows, eyes, self.size_px or GLASSES_PX)
        recording = make_recording(rows[NEWER_TIME].to_numpy(), yaw, pitch, label=label, group=group)
        if "Participant" in rows:
            recording = replace(recording, participant=rows["Participant"][0])
        if self.size_px:
            return recording
        return recording.with_remark(
            "do not give the size of their frame, so it is taken to be that of SMI's glasses, 1280 x 960; "
            "size_px sets another"
        )

    def _gaze(
        self, rows: pl.DataFrame, eyes: list[Eye], size_px: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Yaw, pitch and the event of the first eye that is seen."""
        rays, label = [], np.full(len(rows), UNLABELLED, np.int8)
        for eye in reversed(eyes):
            x_px, y_px = rows[eye.x].to_numpy(), rows[eye.y].to_numpy()
            seen = on_frame(x_px, y_px, size_px)
            if eye.event:
                own = event_labels(rows[eye.event])
                seen &= own != UNLABELLED  # blinks hold plausible positions
                label = np.where(seen | (label == UNLABELLED), own, label)
            rays.append(pixels_to_rays(np.where(seen, x_px, np.nan), y_px, size_px, self.fov_deg))
        yaw, pitch = ray_to_angles(*(combine_eyes(*rays) if len(rays) == 2 else rays[0]))
        return yaw, pitch, label if eyes[0].event else None

    def _frames(self, cells: pl.Series) -> np.ndarray | None:
        if cells.null_count() == len(cells):
            return None
        if not (frames := cells.cast(pl.Int64, strict=False)).null_count():
            return frames.to_numpy()
        text = cells.str.join("\n").item().encode() + b"\n"  # five times as fast as a regex on each cell
        if cells.has_nulls() or text.translate(AS_ZEROS) != TIMECODE * len(cells):
            raise DataError("Frame must hold whole numbers throughout, or HH:MM:SS:FF throughout")
        digits = np.frombuffer(text, np.uint8).reshape(len(cells), -1).T - ord("0")
        hours, minutes, seconds, frame = (10 * digits[::3] + digits[1::3]).astype(np.int64)
        if frame.max() >= self.video_fps:
            raise DataError(
                f"Frame counts to {frame.max()} within a second. Set video_fps to the video's rate."
            )
        return ((hours * 60 + minutes) * 60 + seconds) * self.video_fps + frame


def _eyes(sheet: Sheet) -> list[Eye]:
    """The vendor's own mean of the eyes, or else each eye. One without events takes another's, or ""."""
    candidates = EYES[sheet.layout[0]]
    present = [eye for eye in candidates if eye.x in sheet and eye.y in sheet]
    events = [*sheet.optional(*(eye.event for eye in candidates)), ""]
    chosen = present[:1] if present[0] == candidates[0] else present
    return [eye if eye.event in events else eye._replace(event=events[0]) for eye in chosen]


def _columns(eyes: list[Eye], other_texts: list[str]) -> tuple[list[str], list[str]]:
    """The names of the numbers and of the texts to read."""
    events = sorted({eye.event for eye in eyes if eye.event})
    return [name for eye in eyes for name in (eye.x, eye.y)], events + other_texts


def _lists_events(path: Path) -> bool:
    return mentions(path, b"Table Header for")


def _calibration_area_px(preamble: list[str]) -> tuple[int, int] | None:
    for line in preamble:
        if size := re.match(r"## Calibration Area:\W+([1-9]\d{1,4})\W+([1-9]\d{1,4})\W*$", line):
            return int(size[1]), int(size[2])
    return None
