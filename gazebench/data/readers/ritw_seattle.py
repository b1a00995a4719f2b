"""Reading in the Wild, Seattle: Aria recordings, each with a file that times its activity."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gazebench.data.readers.content import folder_name
from gazebench.data.readers.files import is_file, read_sidecar
from gazebench.data.readers.ritw import RitwReader, rows_by_id, unlabelled_note, with_reading_as_activity
from gazebench.data.readers.shared_table import read_once
from gazebench.data.recording import UNLABELLED, Recording
from gazebench.errors import DataError

ALTERNATING = "task16_annotations.csv"


class SeattleReader(RitwReader):
    activity_only: bool = True  # marks the calibration before the activity, and what follows it, as invalid

    def recognises(self, root: Path) -> bool:
        return any(re.fullmatch(r"recording_\d+", self.stem(path).name) for path in self.find(root))

    def annotate(self, recording: Recording, folder: Path) -> Recording:
        about = read_sidecar(folder / "metadata.json")
        if about.get("date") is not None and about.get("pt_id") is not None:
            recording = replace(recording, participant=f"{about['date']}_{about['pt_id']}")
        time_s = recording.time_ms / 1000

        def during(start: Any, end: Any) -> np.ndarray:
            if not (isinstance(start, int | float) and isinstance(end, int | float) and start < end):
                raise DataError("its metadata gives the activity no valid start and end in seconds")
            return (time_s >= start) & (time_s <= end)

        if isinstance(about.get("reading"), bool):
            active = during(about.get("whisper_start"), about.get("whisper_end"))
            reading = np.full(len(time_s), about["reading"])
        elif row := _alternating(folder):
            active = during(row["calib"], row["end"])
            reading = np.zeros(len(time_s), bool)
            for name, start in row.items():
                if name.startswith("start ") and start is not None:
                    reading |= during(start, row.get(name.replace("start", "finish")))
        else:
            return recording
        valid = recording.valid & (active | (not self.activity_only))
        recording = replace(
            recording,
            yaw_deg=np.where(valid, recording.yaw_deg, np.nan),
            pitch_deg=np.where(valid, recording.pitch_deg, np.nan),
            valid=valid,
        )
        return with_reading_as_activity(recording, np.where(active, reading, UNLABELLED))

    def notes(self, recordings: list[Recording]) -> list[str]:
        return [
            "A participant is taken to be one date and pt_id, and annotated times to count from the first "
            "gaze sample. The dataset documents neither.",
            *unlabelled_note(recordings, f"metadata.json or {ALTERNATING}"),
        ]


def _alternating(folder: Path) -> dict[str, Any] | None:
    """The row of the table that times the one task in which reading starts and stops."""
    table = folder.parent / ALTERNATING
    if not is_file(table):
        return None
    rows = read_once(rows_by_id, table, ("id",), r"calib|end|(start|finish) \d+")
    row = rows.get(folder_name(folder).removeprefix("recording_"))
    if row and not {"calib", "end"} <= row.keys():
        raise DataError(f"{ALTERNATING} needs the columns calib and end")
    return row
