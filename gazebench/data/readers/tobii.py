"""Tobii Pro Glasses 2 and 3, as they write to their memory card."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gazebench.data.dataset import Reader
from gazebench.data.geometry import ray_to_angles, unit_rays
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.files import find_files, read_blocks, read_sidecar
from gazebench.data.recording import Recording, make_recording
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

POINT = pl.List(pl.Float64)


class TobiiReader(Reader):
    def find(self, root: Path) -> list[Path]:
        return find_files(root, r"(gazedata|livedata\.json)(\.gz)?")

    def stem(self, path: Path) -> Path:
        return path.parents[2] if path.parent.parent.name == "segments" else path.parent

    def read(self, path: Path) -> Recording:
        person = group = None
        if path.name.lower().startswith("gazedata"):
            lines = _read_lines(
                path, {"type": pl.String, "timestamp": pl.Float64, "data": pl.Struct({"gaze3d": POINT})}
            )
            rows = lines.filter(pl.col("type") == "gaze").select(
                time="timestamp", point=pl.col("data").struct.field("gaze3d"), valid=True
            )
            ns_per_tick = 10**9
        else:
            lines = _read_lines(path, {"ts": pl.Int64, "s": pl.Int64, "gp3": POINT})
            rows = lines.drop_nulls("gp3").select(time="ts", point="gp3", valid=pl.col("s").eq_missing(0))
            ns_per_tick = 1000
            person = read_sidecar(self.stem(path) / "participant.json").get("pa_id")
            if len(list(self.stem(path).glob("segments/*/livedata.json*"))) > 1:
                group = self.stem(path).name
        if rows.is_empty():
            raise Unusable("empty: the file has no gaze samples")
        if not rows["time"].is_finite().all(ignore_nulls=False) or (rows["point"].list.len() != 3).any():
            raise DataError("a gaze sample has no timestamp, or a gaze point without three coordinates")
        check_clock(rows, "time")
        axes = [rows["point"].list.get(axis, null_on_oob=True).to_numpy() for axis in range(3)]
        left, up, forward = unit_rays(np.stack(axes))
        return make_recording(
            rows["time"].to_numpy(),
            *ray_to_angles(-left, up, forward),
            rows["valid"].to_numpy(),
            ns_per_tick=ns_per_tick,
            participant=str(person) if person else None,
            group=group,
        )


def _read_lines(path: Path, schema: dict[str, Any]) -> pl.DataFrame:
    parts = [pl.DataFrame(schema=schema)]
    for block in read_blocks(path):
        if not block.endswith(b"\n") and block.count(b"{") != block.count(b"}"):
            block = block[: block.rfind(b"\n") + 1]  # the recorder stopped in the middle of a line
        try:
            if block.strip():
                parts.append(pl.read_ndjson(block, schema=schema))
        except pl.exceptions.PolarsError:
            raise DataError("it is damaged: not every line is a JSON record of a Tobii recording") from None
    return pl.concat(parts)
