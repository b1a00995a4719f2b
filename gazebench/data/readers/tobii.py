"""Tobii Pro Glasses 2 and 3: as they write to their memory card, and as Pro Lab exports them."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazebench.data.geometry import ray_to_angles, unit_rays
from gazebench.data.reader import Reader
from gazebench.data.readers.cells import Words
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.content import find_by_content, head
from gazebench.data.readers.exports import event_labels, part_rows
from gazebench.data.readers.files import find_files, read_blocks, read_sidecar
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import UNLABELLED, Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

OWN_NAME = r"(gazedata|livedata\.json)(\.gz)?"
GLASSES_2, GLASSES_3 = rb'\{\s*"ts":\s*\d+,\s*"s":|"gp3":', rb'"type":\s*"gaze"'
POINT = pl.List(pl.Float64)

TIME, SENSOR, EVENT = "Recording timestamp", "Sensor", "Eye movement type"
PERSON, RECORDING = "Participant name", "Recording name"
NS_PER_TICK = {f"{TIME} [ms]": 10**6, f"{TIME} [μs]": 1000, f"{TIME} [us]": 1000, TIME: None}
PRO_LAB_LAYOUTS = [
    [time, *(f"Gaze point 3D {axis}{unit}" for axis in "XYZ")]
    for unit in ("", " [HUCS mm]", " [mm]")
    for time in reversed(NS_PER_TICK)
]
OTHER_SENSORS = re.compile(r"(Gyro|Accelerometer|Magnetometer) X.*|Event", re.IGNORECASE)


class TobiiReader(Reader):
    def find(self, root: Path) -> list[Path]:
        workbooks = [path for path in find_files(root, r".*\.xlsx") if Sheet.fits(path, *PRO_LAB_LAYOUTS)]
        marker = b"|".join([GLASSES_2, GLASSES_3, rb"Recording timestamp\b"])
        return sorted({*find_by_content(root, OWN_NAME, marker), *workbooks})

    def stem(self, path: Path) -> Path:
        if not re.fullmatch(OWN_NAME, path.name, re.IGNORECASE):
            return super().stem(path)
        return path.parents[2] if path.parent.parent.name == "segments" else path.parent

    def parts(self, path: Path) -> dict[str, Callable[[], Recording]]:
        start, name = head(path), path.name.lower()
        if name.startswith("livedata.json") or re.search(GLASSES_2, start):
            return {"": partial(self._read_glasses_2, path)}
        if re.fullmatch(OWN_NAME, name) or re.search(GLASSES_3, start):
            return {"": partial(_read_glasses_3, path)}
        return _pro_lab_parts(path)

    def _read_glasses_2(self, path: Path) -> Recording:
        lines = _read_lines(path, {"ts": pl.Int64, "s": pl.Int64, "gp3": POINT})
        rows = lines.drop_nulls("gp3").select(time="ts", point="gp3", valid=pl.col("s").eq_missing(0))
        segments = path.parent.parent
        in_parts = segments.name == "segments" and len(find_files(segments, OWN_NAME)) > 1
        person = read_sidecar(self.stem(path) / "participant.json").get("pa_id")
        return _from_points(
            rows,
            ns_per_tick=1000,
            participant=str(person) if person else None,
            group=segments.parent.name if in_parts else None,
        )


def _read_glasses_3(path: Path) -> Recording:
    schema = {"type": pl.String, "timestamp": pl.Float64, "data": pl.Struct({"gaze3d": POINT})}
    lines = _read_lines(path, schema)
    lines = lines.filter(Words(lines["type"]).among(["gaze"]))
    rows = lines.select(time="timestamp", point=pl.col("data").struct.field("gaze3d"), valid=True)
    return _from_points(rows, ns_per_tick=10**9)


def _from_points(rows: pl.DataFrame, **about: Any) -> Recording:
    if rows.is_empty():
        raise Unusable("empty: the file has no gaze samples")
    if not rows["time"].is_finite().all(ignore_nulls=False) or (rows["point"].list.len() != 3).any():
        raise DataError("a gaze sample has no timestamp, or a gaze point without three coordinates")
    check_clock(rows, "time")
    axes = [rows["point"].list.get(axis, null_on_oob=True).to_numpy() for axis in range(3)]
    return make_recording(rows["time"].to_numpy(), *_angles(axes), rows["valid"].to_numpy(), **about)


def _angles(axes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A point behind the camera is where diverging eyes cross, and counts as lost."""
    left, up, forward = unit_rays(np.stack(axes))
    return ray_to_angles(-left, up, np.where(forward > 0, forward, np.nan))


def _read_lines(path: Path, schema: dict[str, Any]) -> pl.DataFrame:
    parts = [pl.DataFrame(schema=schema)]
    for block in read_blocks(path):
        if not block.endswith(b"\n") and block.count(b"{") != block.count(b"}"):
            block = block[: block.rfind(b"\n") + 1]  # the recorder stopped in the middle of a line
        try:
            if block and not block.isspace():
                parts.append(pl.read_ndjson(block, schema=schema))
        except pl.exceptions.PolarsError:
            raise DataError("it is damaged: not every line is a JSON record of a Tobii recording") from None
    return pl.concat(parts)


def _pro_lab_parts(path: Path) -> dict[str, Callable[[], Recording]]:
    sheet = Sheet(path, *PRO_LAB_LAYOUTS)
    time, *point = sheet.layout
    # Other sensors and events have rows of their own, which would count as lost gaze.
    others = [] if SENSOR in sheet else list(filter(OTHER_SENSORS.fullmatch, sheet.columns))
    rows = sheet.read(time, point, [*sheet.optional(SENSOR, EVENT, PERSON, RECORDING), *others])
    if SENSOR in rows:
        rows = rows.filter(Words(rows[SENSOR]).among(["Eye Tracker"]))
    elif others:
        rows = rows.filter(pl.all_horizontal(pl.col(others).is_null()) | pl.col(point[0]).is_not_null())
    # A person's name enters an id only where two recordings would otherwise share it.
    columns = sheet.optional(PERSON, RECORDING)
    if len(columns) == 2 and rows.n_unique(columns) == rows.n_unique([RECORDING]):
        columns = [RECORDING]
    parts = part_rows(rows, columns)
    return {name: partial(_read_pro_lab, part, time, point) for name, part in parts.items()}


def _read_pro_lab(rows: pl.DataFrame, time: str, point: list[str]) -> Recording:
    check_clock(rows, time)
    ticks, label = rows[time].to_numpy(), None
    if not (ns_per_tick := NS_PER_TICK[time]):  # the glasses sample every 10 or 20 ms, which tells the unit
        ns_per_tick = 1000 if len(ticks) > 1 and np.median(np.diff(np.sort(ticks))) > 500 else 10**6
    if EVENT in rows and ((labels := event_labels(rows[EVENT])) != UNLABELLED).any():
        label = labels
    return make_recording(
        ticks,
        *_angles([rows[name].to_numpy() for name in point]),
        ns_per_tick=ns_per_tick,
        label=label,
        participant=rows[PERSON][0] if PERSON in rows else None,
    )
