"""Any table with one row for each sample, mapped by settings alone."""

import fnmatch
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from gazebench.data.names import name_key
from gazebench.data.reader import Parts, Reader
from gazebench.data.readers.cells import Frame, MissingColumns, Words, plain, refuse_first, take_apart, typed
from gazebench.data.readers.clock import NS_PER_TICK, check_clock, parse_dates, starts_again, ticks
from gazebench.data.readers.files import find_files, read_whole
from gazebench.data.readers.gaze_columns import VECTORS, GazeColumns, Names
from gazebench.data.readers.sheet import NO_HEADER, Sheet
from gazebench.data.readers.turns import refuse_taking_turns
from gazebench.data.recording import UNLABELLED, UNNAMED, Recording, make_recording
from gazebench.data.screening import Unusable, refuse_radians, screen
from gazebench.errors import DataError
from gazebench.settings import build

TABLES = r".*\.(csv|tsv|txt|xlsx|parquet)(\.gz)?"
ABOUT = r"(?i)(readme|licen[cs]e)\b|readme_"
TRIAL = "trial"
BLINK = 2  # after FIXATION and SACCADE
NEEDED_BY = {
    "direction_columns": ["other_eye_columns", "head_columns", "axes", "forward_sign"],
    "pixel_columns": ["size_px", "fov_deg", "pixel_unit", "keep_off_frame"],
    "size_px": ["pixel_columns"],
    "fov_deg": ["pixel_columns"],
    "valid_column": ["valid_values", "min_confidence"],
}
ANGLE_SETTINGS = ("yaw_column", "pitch_column", "angle_unit", "small_angles", "keep_zeros")
RIVALS = [
    *([name, "direction_columns", "pixel_columns"] for name in ANGLE_SETTINGS),
    ["valid_values", "min_confidence"],
    ["rate_hz", "time_unit", "time_format"],
]


class TableReader(Reader, GazeColumns):
    files: str | None = None  # a pattern such as *_gaze.csv; by default, every table
    worksheet: str | None = None
    column_names: Names | None = None  # of a file without a header
    row_filter: dict[str, Names] | None = None  # the values that a row must have, by column

    time_column: str | None = "time_ms"
    time_unit: Literal["s", "ms", "us", "100ns", "ns"] = "ms"
    time_format: str | None = None  # for dates
    rate_hz: float | None = Field(None, ge=2.5, le=4000)  # in place of a time column
    small_angles: bool = False  # gaze really stays within 3 degrees of straight ahead

    valid_column: str | None = None
    valid_values: Names | None = None  # by default the column is 1 or 0, true or false
    min_confidence: float | None = None  # makes `valid_column` a score

    label_column: str | None = "label"  # this and the next may be absent while they have their default names
    participant_column: str | None = "participant"
    trial_columns: Names | None = None  # by default `trial`, if time starts again
    fixation_labels: Names = ("fixation",)
    saccade_labels: Names = ("saccade",)
    blink_labels: Names = ("blink",)
    frame_column: str | None = None
    reading_column: str | None = None
    activity_column: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        """Refuse a setting that would be ignored."""
        changed = {name for name, value in self if value != type(self).model_fields[name].default}
        for setting, axes in VECTORS.items():
            if len(self.components(setting)) not in (0, len(axes)):
                count = {2: "two", 3: "three", 4: "four"}[len(axes)]
                raise ValueError(f"{setting} takes {count} names, or one for a column with the whole vector")
        for name in sorted(changed):
            if missing := [key for key, users in NEEDED_BY.items() if name in users and key not in changed]:
                raise ValueError(f"{name} needs {' and '.join(missing)}")
        for rivals in RIVALS:
            if len(chosen := [name for name in rivals if name in changed]) > 1:
                raise ValueError(f"{' and '.join(chosen)} exclude each other")
        if "time_column" in changed and bool(self.time_column) == bool(self.rate_hz):
            raise ValueError("set either time_column or rate_hz")
        if len(set(self._required)) < len(self._required):
            raise ValueError("time and each gaze coordinate need a column of their own")
        labels = [*self.fixation_labels, *self.saccade_labels, *self.blink_labels]
        if len(set(map(name_key, labels))) < len(labels):
            raise ValueError("fixation_labels, saccade_labels and blink_labels must not share a value")
        return self

    @property
    def _time(self) -> str | None:
        return None if self.rate_hz else self.time_column

    @property
    def _required(self) -> list[str]:
        return [*filter(None, [self._time]), *self.gaze_columns()]

    def find(self, root: Path) -> list[Path]:
        if root.is_file() and root.suffix.lower() != ".zip":
            return [root]
        paths = find_files(root, fnmatch.translate(self.files) if self.files else TABLES)
        return [path for path in paths if not re.match(ABOUT, path.name) or Sheet.fits(path, self._required)]

    def recognises(self, root: Path) -> bool:
        return any(Sheet.fits(path, self._required) for path in self.find(root)[:20])

    def notes(self, recordings: list[Recording]) -> list[str]:
        count = sum(np.sum(r.valid & (r.label == UNLABELLED)) for r in recordings if r.label is not None)
        note = f"{count} valid samples have a {self.label_column} outside fixation_labels and saccade_labels."
        return [note] if count else []

    def parts(self, path: Path) -> Parts:
        with self._advice():
            if path.suffix.lower() == ".parquet":
                return self._parts(Frame(_read_parquet(path)))
            sheet = Sheet(path, self._required, names=self.column_names or (), worksheet=self.worksheet)
            return self._parts(sheet)

    def read_frame(self, frame: Any) -> Recording:
        with self._advice():
            make, *others = self._parts(Frame(frame), may_be_one_fixation=True).values()
        if others:
            raise DataError(f"the frame holds {len(others) + 1} people or trials. Pass each on its own.")
        return make()

    @contextmanager
    def _advice(self) -> Iterator[None]:
        try:
            yield
        except MissingColumns as error:
            if NO_HEADER in str(error):
                raise DataError(f"{error} Set column_names, or pick the tables with files.") from None
            if error.found and set(map(plain, self._required)) - set(map(plain, error.found)):
                raise DataError(
                    f"{error} Name them with time_column or rate_hz, and yaw_column and pitch_column, "
                    "direction_columns or pixel_columns."
                ) from None
            raise

    def _parts(self, table: Sheet | Frame, may_be_one_fixation: bool = False) -> Parts:
        """One recording for each person and trial. A name has only what the file does not say already."""
        rows = self._rows(table)
        people = _split(rows, self.participant_column)
        if len(people) > 1 and "" in people:
            unknown = people[""]
            cause = "The table has several people, so fill it in or drop such rows with row_filter."
            refuse_first(unknown, unknown[:, 0].is_not_null(), self.participant_column or "", cause)
        parts: Parts = {}
        for person, own in people.items():
            trials = {person if len(people) > 1 else "": own}
            for column in self._trial_columns(own):
                trials = {
                    f"{name}/{trial or 'NA'}".removeprefix("/"): part
                    for name, whole in trials.items()
                    for trial, part in _split(whole, column).items()
                }
            for name, part in trials.items():
                parts[name] = partial(self._recording, table, part, person, may_be_one_fixation)
        return parts

    def _trial_columns(self, rows: pl.DataFrame) -> tuple[str, ...]:
        if self.trial_columns is not None:
            return self.trial_columns
        return (TRIAL,) if self._time and TRIAL in rows and starts_again(rows, self._time) else ()

    def _rows(self, table: Sheet | Frame) -> pl.DataFrame:
        """The rows that pass the filter, as numbers and dates, with each vector in a column per component."""
        usual = {"label": self.label_column, "participant": self.participant_column}
        texts = [name for default, name in usual.items() if name != default or name in table]
        texts += [self.valid_column, self.reading_column, self.activity_column, *(self.row_filter or ())]
        texts += self.trial_columns or ([TRIAL] if TRIAL in table else [])
        scores = self.valid_column if self.min_confidence is not None else None
        numbers = [name for setting in VECTORS for name in self.components(setting)] or self.gaze_columns()
        numbers += filter(None, [self.frame_column, scores])
        time = None if self.time_format else self._time
        as_given = [name for name in numbers if name in table]  # not the components of a cell
        cells = table.cells(time, as_given, [*self._required, *filter(None, [self.frame_column, *texts])])
        if isinstance(table, Sheet) and _starts_with_units(cells, self._required):
            cells = cells[1:]
        for column, values in (self.row_filter or {}).items():
            if not len(cells := cells.filter(Words(cells[column]).among(values))):
                raise Unusable(f"empty: no row has the {column} that row_filter asks for")
        for setting in VECTORS:
            if len(names := getattr(self, setting) or []) == 1:
                cells = take_apart(cells, names[0], self.components(setting))
        if self._time and self.time_format and not cells[self._time].dtype.is_temporal():
            cells = cells.with_columns(parse_dates(cells, self._time, self.time_format))
        return typed(cells, self._time, numbers)

    def _recording(
        self, table: Sheet | Frame, rows: pl.DataFrame, person: str, may_be_one_fixation: bool
    ) -> Recording:
        valid, label = self._valid(rows), None
        if self.label_column and self.label_column in rows:
            codes = Words(rows[self.label_column]).codes(
                self.fixation_labels, self.saccade_labels, self.blink_labels
            )
            valid, label = valid & (codes != BLINK), np.where(codes == BLINK, UNLABELLED, codes)
            if (label == UNLABELLED).all():  # the column means something else, such as the task
                label = None
        yaw, pitch = self.angles(rows, valid)
        refuse_taking_turns(table, rows, self._time, yaw, pitch)
        if self._time:
            check_clock(rows, self._time, "Set participant_column or trial_columns, or save each alone.")
            time, ns_per_tick = ticks(rows[self._time], self.time_unit)
        else:
            time, ns_per_tick = np.arange(len(rows)) * 1000 / (self.rate_hz or 1), NS_PER_TICK["ms"]
        if self.frame_column:
            frames = rows[self.frame_column]
            whole = ((frames.abs() < 2**53) & (frames == frames.floor())).fill_null(False)
            refuse_first(rows, ~whole, self.frame_column, "Every row needs a whole frame number.")
        recording = make_recording(
            time,
            yaw,
            pitch,
            ns_per_tick=ns_per_tick,
            label=label,
            frame=rows[self.frame_column].to_numpy() if self.frame_column else None,
            reading=Words(rows[self.reading_column]).flags("reading_column") if self.reading_column else None,
            activity=Words(rows[self.activity_column]).spelt_alike() if self.activity_column else None,
            participant=person or None,
        )
        if not (self.direction_columns or self.pixel_columns or self.small_angles):
            refuse_radians(recording, may_be_one_fixation)
        return recording

    def _valid(self, rows: pl.DataFrame) -> np.ndarray:
        if not self.valid_column:
            return np.ones(len(rows), bool)
        if self.min_confidence is not None:
            return rows[self.valid_column].to_numpy() >= self.min_confidence
        if self.valid_values:
            return Words(rows[self.valid_column]).among(self.valid_values)
        return Words(rows[self.valid_column]).flags("valid_values or min_confidence") == 1


def recording_from_frame(frame: Any, id: str = UNNAMED, **table_settings: Any) -> Recording:
    """A recording from a pandas or polars frame, or a dict of arrays, with the settings of `TableReader`."""
    recording = build(TableReader, table_settings, "").read_frame(frame)
    return screen(replace(recording, id=id), may_be_frozen=True)


def _starts_with_units(cells: pl.DataFrame, names: list[str]) -> bool:
    """Whether the row right below the header gives the units of `names`, such as `ms,[deg],[deg]`."""
    words = {plain(cell) for name in names if name_key(cell := str(cells[0, name]))}
    return bool(words) and words.isdisjoint(map(plain, names)) and not re.search(r"\d", "".join(words))


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(read_whole(path))
    except pl.exceptions.PolarsError:
        raise DataError("it is not a Parquet file, or is damaged") from None


def _split(rows: pl.DataFrame, column: str | None) -> dict[str, pl.DataFrame]:
    """The rows by their name in `column`. A single name holds for the rows without one too."""
    if not column or column not in rows:
        return {"": rows}
    words = Words(rows[column])
    if len(named := set(words.spellings()) - {""}) < 2:
        return {min(named, default=""): rows}
    parts = rows.with_columns(pl.Series(column, words.spelt_alike())).partition_by(column, as_dict=True)
    return {key[0]: part for key, part in parts.items()}
