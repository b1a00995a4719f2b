"""Columns by name, and their cells as numbers. A cell that is no number and not missing is an error.

A frame of cells starts with a column that says where each row is, named LINE or ROW.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from gazebench.data.names import MISSING, name_key, one_spelling
from gazebench.errors import DataError

LINE, ROW = " line", " row"  # the space keeps them apart from a table's own columns
DECORATION = str.maketrans("", "", "_()[]")
THOUSANDS = r"^-?[1-9]\d{0,2},\d{3}$"
YES, NO = ("1", "true", "yes", "valid"), ("0", "false", "no", "invalid")
MAX_LISTED = 60


class MissingColumns(DataError):
    """No line is a header with the columns asked for. `found` is the header that is there, if any."""

    def __init__(self, wanted: Sequence[str], found: Sequence[str], instead: str = "") -> None:
        missing = ", ".join(repr(name) for name in wanted if plain(name) not in map(plain, found))
        listed = ", ".join(found[:MAX_LISTED]) + (", ..." if len(found) > MAX_LISTED else "")
        columns = f" Its columns are: {listed}." if found else ""
        super().__init__(f"it has no column {missing}.{columns} {instead}".strip())
        self.found = found


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """What must agree for two column names to be the same."""
    return "".join(name.casefold().translate(DECORATION).split())


def pick(names: Sequence[str], columns: Sequence[str]) -> dict[str, int]:
    """The position of each of `names`."""
    plain_columns = [plain(column) for column in columns]
    for name in names:
        if (count := plain_columns.count(plain(name))) > 1:
            raise DataError(f"{count} columns are named {name!r}. Keep one.")
        if not count:
            raise MissingColumns(names, columns)
    return {name: plain_columns.index(plain(name)) for name in names}


class Frame:
    """A pandas or polars frame, or a dict of arrays, to be read as a `Sheet` is."""

    def __init__(self, frame: Any) -> None:
        self._frame, self._keys = frame, list(frame if isinstance(frame, Mapping) else frame.columns)
        self.columns = [str(key) for key in self._keys]

    def __contains__(self, name: str) -> bool:
        return plain(name) in map(plain, self.columns)

    def cells(self, time: str | None, numbers: Sequence[str], texts: Sequence[str]) -> pl.DataFrame:
        positions = pick([*filter(None, [time]), *numbers, *texts], self.columns)
        columns = [_series(name, self._frame[self._keys[at]]) for name, at in positions.items()]
        if len(lengths := set(map(len, columns))) > 1:
            raise DataError(f"the columns must be equally long, not {sorted(lengths)}")
        return pl.DataFrame(columns).with_row_index(ROW, 1)


def _series(name: str, values: Any) -> pl.Series:
    if not isinstance(values, pl.Series):
        if (array := np.asarray(getattr(values, "values", values))).ndim != 1:
            raise DataError(f"{name} must have one value for each sample, not the shape {array.shape}")
        if array.dtype.kind in "mM":
            array = array.astype(f"{array.dtype.kind}8[ns]")
        # Mixed objects, such as pandas' missing values, go through text as they would in a file.
        values = pl.Series(array if array.dtype.kind in "biufmM" else list(map(_as_text, array)))
    if values.dtype in (pl.List, pl.Array):
        values = values.cast(pl.List(pl.String)).list.join(",")
    return values.alias(name)


def _as_text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple | np.ndarray) else str(value)


class Words:
    """A column of few distinct values, compared whatever their case, padding or type."""

    def __init__(self, cells: pl.Series) -> None:
        lengths, values = cells.rle().struct.unnest()  # runs are far fewer than rows
        runs = values.cast(pl.String).to_list()
        numbers = {word: number for number, word in enumerate(dict.fromkeys(runs))}
        self._name, self._words = cells.name, [word or "" for word in numbers]
        self._runs, self._lengths = np.fromiter(map(numbers.get, runs), int, len(runs)), lengths.to_numpy()

    def codes(self, *groups: Iterable[str]) -> np.ndarray:
        """The number of the group that holds each cell, or -1."""
        numbers = {name_key(word): number for number, group in enumerate(groups) for word in group}
        codes = np.array([numbers.get(name_key(word), -1) for word in self._words], np.int8)
        return np.repeat(codes[self._runs], self._lengths)

    def among(self, wanted: Iterable[str]) -> np.ndarray:
        return self.codes(wanted) == 0

    def flags(self, setting: str) -> np.ndarray:
        """1, 0, or -1 where the cell is missing."""
        if not self.among([*YES, *NO, ""]).all():
            raise DataError(f"{self._name} holds more than 1 and 0, or true and false. Check {setting}.")
        return self.codes(NO, YES)

    def spellings(self) -> list[str]:
        if any("\N{REPLACEMENT CHARACTER}" in word for word in self._words):
            raise DataError(f"{self._name} is not UTF-8 text. Save the table as CSV UTF-8.")
        spelling = one_spelling(dict(zip(self._words, np.bincount(self._runs, self._lengths), strict=True)))
        return [spelling[word] for word in self._words]

    def spelt_alike(self) -> np.ndarray:
        return np.repeat(np.array(self.spellings(), object)[self._runs], self._lengths)


def take_apart(cells: pl.DataFrame, name: str, components: list[str]) -> pl.DataFrame:
    """With a column for each component of cells such as `(0.1, 0.2, 0.9)`."""
    text = cells[name].cast(pl.String).str.strip_chars()
    parts = text.str.extract_all(r"[^\s,;()\[\]{}]+")
    faulty = (parts.list.len() != len(components)) & ~text.str.to_lowercase().is_in(MISSING)
    refuse_first(cells, faulty, name, f"That is not a vector of {len(components)} numbers.")
    return cells.with_columns(
        parts.list.get(at, null_on_oob=True).alias(component) for at, component in enumerate(components)
    )


def refuse_first(cells: pl.DataFrame, faulty: pl.Series, name: str, cause: str) -> None:
    """Name the first `faulty` cell of a column, if there is one. Text is not quoted: it may be a name."""
    if len(rows := faulty.arg_true()):
        cell = (cells[name].cast(pl.String)[rows[0]] or "").strip()
        shown = "text" if sum(map(str.isalpha, cell)) > 2 and cell[0] != "#" else repr(cell[:30])
        if plain(cell) == plain(name):
            shown, cause = "its own name", "The header comes again: save each recording as its own file."
        holds = f"holds {shown}" if name_key(cell) else "is missing"
        raise DataError(f"{cells.columns[0].strip()} {cells[rows[0], 0]}: {name} {holds}. {cause}")


def as_array(numbers: pl.Series) -> np.ndarray:
    """Dates become counts of their unit, and missing values NaN."""
    return (numbers.to_physical() if numbers.dtype.is_temporal() else numbers).to_numpy()


def typed(cells: pl.DataFrame, time: str | None, numbers: Iterable[str]) -> pl.DataFrame:
    """With `time` and `numbers` as numbers. With a `time`, rows that are not empty must have one."""
    names = list(dict.fromkeys(filter(None, [time, *numbers])))
    rows = pl.DataFrame([_numbers(cells, c, names, c.name == time) if c.name in names else c for c in cells])
    if time is None or (timed := np.isfinite(as_array(rows[time]))).all():
        return rows
    filled = np.isfinite([as_array(rows[name]) for name in names]).any(axis=0)
    refuse_first(cells, pl.Series(filled & ~timed), time, "A row that has other values needs a time.")
    return rows.filter(timed)


def _numbers(cells: pl.DataFrame, column: pl.Series, numeric: list[str], exact: bool) -> pl.Series:
    """Floats, or with `exact` integers where all are: a nanosecond clock does not fit a float."""
    if column.dtype == pl.Float64 or (exact and column.dtype.is_temporal()):
        return column
    if column.dtype.is_numeric():
        return column.cast(pl.Int64 if exact and column.dtype.is_integer() else pl.Float64, strict=False)
    text = column.cast(pl.String).str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(MISSING).fill_null(False), None)
    pointed = text.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
    if not exact or (values := pointed.cast(pl.Int64, strict=False)).null_count() > text.null_count():
        values = pointed.cast(pl.Float64, strict=False)
    cause = "That is not a plain number, free of units and thousands separators."
    if exact and text.str.contains(":", literal=True).any():
        cause = "For dates or times of day in a table of gaze, set time_format."
    refuse_first(cells, values.is_null() & text.is_not_null(), column.name, cause)
    if (commas := text.str.contains(",", literal=True)).any():
        texts = cells.select(numeric).select(pl.col(pl.String))
        points = any(other.str.contains(".", literal=True).any() for other in texts)
        whole_numbers = (~commas).sum() > 0.2 * text.count()
        if points or (whole_numbers and text.filter(commas).str.contains(THOUSANDS).all()):
            cause = "The comma may separate thousands. Use one decimal mark and no thousands separators."
            refuse_first(cells, commas, column.name, cause)
    return values
