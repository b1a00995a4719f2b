"""Hoppe et al.'s recordings of people who run an errand: gaze, a file of event labels, and shop times."""

import re
from pathlib import Path

import polars as pl
from pydantic import Field

from gazebench.data.geometry import on_frame, pixels_to_angles
from gazebench.data.reader import Reader
from gazebench.data.readers.exports import event_labels
from gazebench.data.readers.files import find_files, is_file
from gazebench.data.readers.sheet import Sheet, sidecar_errors
from gazebench.data.recording import ACTIVITY, UNLABELLED, Recording, Span, make_recording
from gazebench.errors import DataError

SIZE_PX = (1280, 960)
EVENT = "event strings"
SHOP_COLUMNS = ["Participant", "Enter Shop (time in seconds)", "Leave Shop (time in seconds)"]


class ErrandsReader(Reader):
    fov_deg: float = Field(60, gt=0, lt=180)

    def find(self, root: Path) -> list[Path]:
        paths = find_files(root, r"gaze_positions\.csv")
        return [path for path in paths if re.fullmatch(r"Participant\d+", path.parent.name)]

    def stem(self, path: Path) -> Path:
        return path.parent

    def recognises(self, root: Path) -> bool:
        return any(Sheet.fits(path, ["time", "x", "y"]) for path in self.find(root))

    def read(self, path: Path) -> Recording:
        rows = Sheet(path, ["time", "x", "y"]).samples("time", ["x", "y"])
        with sidecar_errors(table := path.with_name("events.csv")):
            events = Sheet(table, [EVENT]).read(None, [], [EVENT])[EVENT]
            if len(events) != len(rows):
                raise DataError(f"it has {len(events)} labels for {len(rows)} samples")
        label = event_labels(events)
        x_px, y_px = rows["x"].to_numpy() * SIZE_PX[0], rows["y"].to_numpy() * SIZE_PX[1]
        recording = make_recording(
            rows["time"].to_numpy(),
            *pixels_to_angles(x_px, y_px, SIZE_PX, self.fov_deg),
            (label != UNLABELLED) & on_frame(x_px, y_px, SIZE_PX),
            ns_per_tick=10**9,
            label=label,
            participant=path.parent.name,
        )
        return recording.with_spans(ACTIVITY, _activities(path.parent, recording))


def _activities(folder: Path, recording: Recording) -> list[Span]:
    if not is_file(table := folder.parent.parent / "info" / "annotation.csv"):
        return []
    with sidecar_errors(table):
        visits = Sheet(table, SHOP_COLUMNS).read(None, SHOP_COLUMNS)
    visit = visits.filter(pl.col("Participant") == int(folder.name.removeprefix("Participant"))).drop_nulls()
    if not len(visit):
        return []
    end_ms = recording.time_ms[-1].item() + recording.interval_ms
    enter_ms, leave_ms = (min(1000 * seconds, end_ms) for seconds in visit.row(0)[1:])
    spans = [
        Span(0, enter_ms, "on the way"),
        Span(enter_ms, leave_ms, "in the shop"),
        Span(leave_ms, end_ms, "on the way"),
    ]
    return [span for span in spans if span.start_ms < span.end_ms]
