"""Reading in the Wild, Columbus: Aria recordings, and one table that says what each shows."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from gazebench.data.readers.aria import AriaReader
from gazebench.data.readers.content import folder_name
from gazebench.data.readers.files import is_file
from gazebench.data.readers.shared_table import read_once
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import ACTIVITY, READING, Recording
from gazebench.errors import DataError

COLUMBUS_FOLDER = re.compile(r"mps_(.+)_vrs")
READING_ACTIVITIES = ("reading_positive", "reading_searching")


class RitwReader(AriaReader):
    """Both sites' own code reads personalized gaze where there is any."""

    calibration: Literal["general", "personalized"] = "personalized"
    fall_back: bool = True


class ColumbusReader(RitwReader):
    participant_column: str | None = None  # in metadata.csv

    def stem(self, path: Path) -> Path:
        folder = super().stem(path)
        return folder.parent.with_name(folder.name) if folder_name(folder.parent) == "mps" else folder

    def recognises(self, root: Path) -> bool:
        return any(COLUMBUS_FOLDER.fullmatch(self.stem(path).name) for path in self.find(root))

    def annotate(self, recording: Recording, folder: Path) -> Recording:
        uid = COLUMBUS_FOLDER.fullmatch(folder_name(folder))
        tables = (above / "metadata.csv" for above in folder.parents[:2])
        table = next(filter(is_file, tables), None)
        if not (uid and table):
            if self.participant_column:
                raise DataError("participant_column is set, but no metadata.csv describes this recording")
            return recording
        texts = ("UID", "ActivityType", *filter(None, [self.participant_column]))
        row = read_once(rows_by_id, table, texts).get(uid[1], {})
        activity, person = row.get("ActivityType"), row.get(self.participant_column or "")
        if self.participant_column and not person:
            raise DataError(f"metadata.csv gives it no {self.participant_column}")
        if activity:
            recording = with_reading_as_activity(recording, activity in READING_ACTIVITIES)
        return replace(recording, participant=person)

    def notes(self, recordings: list[Recording]) -> list[str]:
        notes = unlabelled_note(recordings, "metadata.csv")
        if not self.participant_column:
            notes.append(
                "Splits are by recording, so a person may recur across them. If metadata.csv names the "
                "wearer, set participant_column."
            )
        return notes


def with_reading_as_activity(recording: Recording, flags: ArrayLike) -> Recording:
    recording = recording.with_reading(flags)
    return recording.with_spans(ACTIVITY, recording.spans.get(READING, ()))


def rows_by_id(table: Path, texts: tuple[str, ...], numbers: str = "") -> dict[str, dict[str, Any]]:
    """The table's rows by its first text column. `numbers` matches column names."""
    sheet = Sheet(table, texts)
    rows = sheet.read(None, [name for name in sheet.columns if name and re.fullmatch(numbers, name)], texts)
    rows = rows.with_columns(rows[name].str.strip_chars() for name in texts).drop_nulls(texts[0]).unique()
    if rows[texts[0]].is_duplicated().any():
        raise DataError(f"rows with the same {texts[0]} disagree")
    return {row[texts[0]]: row for row in rows.iter_rows(named=True)}


def unlabelled_note(recordings: list[Recording], source: str) -> list[str]:
    count = sum(READING not in recording.spans for recording in recordings)
    return [f"{count} of {len(recordings)} recordings have no reading label in {source}."] if count else []
