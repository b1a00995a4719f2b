"""Any table with one row for each sample, mapped by settings alone."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from gazebench.data.dataset import Reader
from gazebench.data.geometry import on_frame, pixels_to_angles, ray_to_angles, unit_rays
from gazebench.data.readers.cells import MISSING, Numbers, pick
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.files import find_files
from gazebench.data.readers.sheet import MissingColumns, Sheet, typed
from gazebench.data.recording import FIXATION, SACCADE, UNLABELLED, Recording, make_recording
from gazebench.data.screening import screen
from gazebench.errors import DataError
from gazebench.settings import build

NS_PER_TICK = {"s": 10**9, "ms": 10**6, "us": 1000, "100ns": 100, "ns": 1}
YES, NO = ("1", "true", "yes", "valid"), ("0", "false", "no", "invalid")
MIN_MOVING_S = 2  # a shorter recording may be one fixation
TABLES = r"(?!readme|licen[cs]e|~\$).*\.(csv|tsv|txt)(\.gz)?"


def _as_words(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    return value if value is None else [str(one).strip().lower().removesuffix(".0") for one in values]


Words = Annotated[tuple[str, ...], BeforeValidator(_as_words)]
Sign = Literal[1, -1]


class TableReader(Reader):
    """Gaze comes from `direction_columns` if set, else from `pixel_columns` if set, else from two angles."""

    time_column: str = "time_ms"
    time_unit: Literal["s", "ms", "us", "100ns", "ns"] = "ms"

    yaw_column: str = "yaw_deg"
    pitch_column: str = "pitch_deg"
    angle_unit: Literal["deg", "rad"] = "deg"
    small_angles: bool = False  # gaze really stays within 3 degrees of straight ahead
    direction_columns: tuple[str, str, str] | None = None  # right, up, forward
    other_eye_columns: tuple[str, str, str] | None = None
    pixel_columns: tuple[str, str] | None = None  # from the top left
    size_px: tuple[PositiveFloat, PositiveFloat] | None = None
    fov_deg: float | None = Field(None, gt=0, lt=180)  # across the frame
    yaw_sign: Sign = 1
    pitch_sign: Sign = 1
    forward_sign: Sign = 1

    valid_column: str | None = None
    valid_values: Words | None = None  # by default the column is 1 or 0, true or false
    min_confidence: float | None = None  # makes `valid_column` a score
    lost_value: float | None = None  # what every gaze column holds in a lost sample

    # These may be absent while they have their default names.
    label_column: str | None = "label"
    participant_column: str | None = "participant"
    fixation_labels: Words = ("fixation",)
    saccade_labels: Words = ("saccade",)
    blink_labels: Words = ("blink",)
    frame_column: str | None = None
    reading_column: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        """Refuse a setting that would be ignored."""
        changed = {name for name, value in self if value != type(self).model_fields[name].default}
        needs = {
            "other_eye_columns": ["direction_columns"],
            "forward_sign": ["direction_columns"],
            "pixel_columns": ["size_px", "fov_deg"],
            "size_px": ["pixel_columns"],
            "fov_deg": ["pixel_columns"],
            "valid_values": ["valid_column"],
            "min_confidence": ["valid_column"],
        }
        for name in sorted(changed & needs.keys()):
            if missing := [other for other in needs[name] if other not in changed]:
                raise ValueError(f"{name} needs {' and '.join(missing)}")
        angles = sorted(changed & {"yaw_column", "pitch_column", "angle_unit", "small_angles"})[:1]
        for rivals in [*angles, "direction_columns", "pixel_columns"], ["valid_values", "min_confidence"]:
            if len(chosen := [name for name in rivals if name in changed]) > 1:
                raise ValueError(f"{' and '.join(chosen)} exclude each other")
        if len(set(self._required)) < len(self._required):
            raise ValueError("time and each gaze coordinate need a column of their own")
        labels = [*self.fixation_labels, *self.saccade_labels, *self.blink_labels]
        if len(set(labels)) < len(labels):
            raise ValueError("fixation_labels, saccade_labels and blink_labels must not share a value")
        return self

    @property
    def _required(self) -> list[str]:
        gaze = self.direction_columns or self.pixel_columns or (self.yaw_column, self.pitch_column)
        return [self.time_column, *gaze, *(self.other_eye_columns or ())]

    def _columns(self, present: list[str]) -> tuple[list[str], list[str]]:
        """The numeric columns other than time, and the text columns, to read from a table with `present`."""
        numbers, texts = [*self._required[1:], self.frame_column], [self.reading_column]
        (texts if self.min_confidence is None else numbers).append(self.valid_column)
        for name, default in (self.label_column, "label"), (self.participant_column, "participant"):
            if name != default or pick(default, present) is not None:
                texts.append(name)
        return list(filter(None, numbers)), list(filter(None, texts))

    def find(self, root: Path) -> list[Path]:
        return [root] if root.is_file() else find_files(root, TABLES)

    def recognises(self, root: Path) -> bool:
        return any(Sheet.fits(path, self._required) for path in self.find(root)[:20])

    def read(self, path: Path) -> Recording:
        try:
            sheet = Sheet(path, self._required)
        except MissingColumns as error:
            raise DataError(f"{error} {_advice(error.found)}") from None
        return self._recording(sheet.samples(self.time_column, *self._columns(sheet.columns)))

    def notes(self, recordings: list[Recording]) -> list[str]:
        count = sum(np.sum(r.valid & (r.label == UNLABELLED)) for r in recordings if r.label is not None)
        note = f"{count} valid samples have a {self.label_column} outside fixation_labels and saccade_labels."
        return [note] if count else []

    def read_frame(self, frame: Any) -> Recording:
        keys = list(frame if isinstance(frame, Mapping) else frame.columns)
        present = list(map(str, keys))
        numbers, texts = self._columns(present)
        names = list(dict.fromkeys([self.time_column, *numbers, *texts]))
        positions = [pick(name, present) for name in names]
        if None in positions:
            raise DataError(f"{MissingColumns(names, present)} {_advice(present)}")
        columns = {name: frame[keys[at]] for name, at in zip(names, positions, strict=True) if at is not None}
        rows = typed(_as_polars(columns), self.time_column, numbers, Numbers(), lambda row: f"row {row + 1}")
        check_clock(rows, self.time_column)
        return self._recording(rows)

    def _recording(self, rows: pl.DataFrame) -> Recording:
        valid = self._valid(rows)
        label = None
        if self.label_column and self.label_column in rows:
            words = _Words(rows[self.label_column])
            valid &= ~words.among(self.blink_labels)
            label = np.full(len(rows), UNLABELLED, np.int8)
            label[words.among(self.fixation_labels)] = FIXATION
            label[words.among(self.saccade_labels)] = SACCADE
            if (label == UNLABELLED).all():  # the column means something else, such as the task
                label = None
        yaw, pitch = self._angles(rows, valid)
        yaw *= self.yaw_sign
        pitch *= self.pitch_sign
        recording = make_recording(
            rows[self.time_column].to_numpy(),
            yaw,
            pitch,
            ns_per_tick=NS_PER_TICK[self.time_unit],
            label=label,
            frame=self._frames(rows),
            reading=_Words(rows[self.reading_column]).flags("reading_column")
            if self.reading_column
            else None,
            participant=self._participant(rows),
        )
        if not (self.direction_columns or self.pixel_columns or self.small_angles):
            _refuse_radians(recording)
        return recording

    def _valid(self, rows: pl.DataFrame) -> np.ndarray:
        if not self.valid_column:
            return np.ones(len(rows), bool)
        if self.min_confidence is not None:
            return rows[self.valid_column].to_numpy() >= self.min_confidence
        words = _Words(rows[self.valid_column])
        if self.valid_values:
            return words.among(self.valid_values)
        return words.flags("valid_values or min_confidence") == 1

    def _gaze(self, rows: pl.DataFrame, names: tuple[str, ...], valid: np.ndarray) -> np.ndarray:
        values = np.stack([rows[name].to_numpy() for name in names])
        lost = ~valid | ~np.isfinite(values).all(axis=0)
        if self.lost_value is not None:
            lost |= (values == self.lost_value).all(axis=0)
        values[:, lost] = np.nan
        return values

    def _angles(self, rows: pl.DataFrame, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.direction_columns:
            eyes = filter(None, [self.direction_columns, self.other_eye_columns])
            rays = np.nansum([unit_rays(self._gaze(rows, names, valid)) for names in eyes], axis=0)
            right, up, forward = unit_rays(rays) * [[1], [1], [self.forward_sign]]
            if np.sum(forward <= 0) > np.sum(forward > 0):
                raise DataError("gaze mostly points backwards. Check direction_columns and forward_sign.")
            return ray_to_angles(right, up, forward)
        if self.pixel_columns and self.size_px and self.fov_deg:
            x_px, y_px = self._gaze(rows, self.pixel_columns, valid)
            inside = on_frame(x_px, y_px, self.size_px)
            seen = np.abs(x_px) + np.abs(y_px) > 0
            if seen.any() and inside[seen].mean() < 0.5:
                raise DataError("most positions are outside size_px. Pixels must count from a corner.")
            if seen.any() and np.median(np.maximum(x_px, y_px)[seen]) < min(1.5, max(self.size_px) / 100):
                raise DataError("positions are fractions of the frame, not pixels. Scale them to size_px.")
            return pixels_to_angles(np.where(inside, x_px, np.nan), y_px, self.size_px, self.fov_deg)
        angles = self._gaze(rows, (self.yaw_column, self.pitch_column), valid)
        yaw, pitch = np.degrees(angles) if self.angle_unit == "rad" else angles
        for name, degrees, limit in (self.yaw_column, yaw, 360), (self.pitch_column, pitch, 90):
            if (beyond := np.abs(degrees) > limit).any():
                raise DataError(
                    f"{name} is {degrees[beyond][0]:.4g} degrees at sample {beyond.argmax() + 1}, past "
                    f"{limit}. Check angle_unit, use pixel_columns for pixels, or mark lost samples with "
                    "lost_value or valid_column."
                )
        return yaw, pitch

    def _frames(self, rows: pl.DataFrame) -> np.ndarray | None:
        if not self.frame_column:
            return None
        frames = rows[self.frame_column].to_numpy()
        if not ((np.abs(frames) < 2**53) & (frames == np.floor(frames))).all():
            raise DataError(f"{self.frame_column} must hold a whole frame number in every row")
        return frames

    def _participant(self, rows: pl.DataFrame) -> str | None:
        if not self.participant_column or self.participant_column not in rows:
            return None
        cells = rows[self.participant_column].unique().cast(pl.String).drop_nulls()
        people = {cell.strip() for cell in cells} - {"", "NaN", "nan"}
        if len(people) > 1:
            raise DataError(
                f"{self.participant_column} has {len(people)} different values. A table is one recording of "
                "one person: save each as its own file."
            )
        if any("\N{REPLACEMENT CHARACTER}" in person for person in people):
            raise DataError(f"{self.participant_column} is not UTF-8 text. Save the table as CSV UTF-8.")
        return people.pop() if people else None


def recording_from_frame(frame: Any, id: str = "recording", **table_settings: Any) -> Recording:
    """A recording from a pandas or polars frame, or a dict of arrays, with the settings of `TableReader`."""
    return screen(replace(build(TableReader, table_settings, "").read_frame(frame), id=id))


class _Words:
    """A column of few distinct values, compared whatever their case, padding or type."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells.cast(pl.String).fill_null("")
        self.words = {cell: _as_words(cell.replace(",", "."))[0] for cell in self.cells.unique()}

    def among(self, wanted: Any) -> np.ndarray:
        return self.cells.is_in([cell for cell, word in self.words.items() if word in wanted]).to_numpy()

    def flags(self, setting: str) -> np.ndarray:
        if set(self.words.values()) - {*YES, *NO, *MISSING}:
            raise DataError(f"{self.cells.name} holds more than 1 and 0, or true and false. Check {setting}.")
        return np.select([self.among(YES), self.among(NO)], [1, 0], UNLABELLED)


def _as_polars(columns: dict[str, Any]) -> pl.DataFrame:
    series = []
    for name, values in columns.items():
        if not isinstance(values, pl.Series):
            array = np.asarray(values)
            if array.ndim != 1:
                raise DataError(f"{name} must have one value for each sample, not the shape {array.shape}")
            # Mixed objects, such as pandas' missing values, go through text as they would in a file.
            values = pl.Series(array if array.dtype.kind in "biuf" else array.astype(str))
        series.append(values.alias(name))
    if len(lengths := {len(column) for column in series}) > 1:
        raise DataError(f"the columns must be equally long, not {sorted(lengths)}")
    return pl.DataFrame(series)


def _advice(found: Any) -> str:
    if not found:
        return ""
    return "Name them with time_column, and yaw_column and pitch_column, direction_columns or pixel_columns."


def _refuse_radians(recording: Recording) -> None:
    if (np.abs(recording.yaw_deg) > np.pi).any() or (np.abs(recording.pitch_deg) > np.pi / 2).any():
        return
    yaw, pitch = recording.yaw_deg[recording.valid], recording.pitch_deg[recording.valid]
    if len(yaw) * recording.interval_ms >= 1000 * MIN_MOVING_S and (np.ptp(yaw) or np.ptp(pitch)):
        raise DataError(
            "gaze never leaves the 3 degrees around straight ahead, so the angles look like radians. Set "
            "angle_unit=rad, or small_angles=true if they are degrees."
        )
