"""Delimited text as trackers and spreadsheets save it: find the header, then read named columns."""

import csv
import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from gazebench.data.readers.cells import Numbers, Place, pick, plain
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.files import open_bytes, read_blocks
from gazebench.data.readers.lines import close_last_line, whole_rows
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

SEPARATORS = ",;\t| "
HEAD_BYTES, HEAD_LINES = 2**16, 200  # how far down the header may be
MAX_LISTED = 60
COMMENT = rb"\s*#(?!N/A)"


class MissingColumns(DataError):
    """No line is a header with the columns asked for. `found` is the header that is there, if any."""

    def __init__(self, wanted: Sequence[str], found: Sequence[str], rows: bool = True) -> None:
        missing = ", ".join(repr(name) for name in wanted if plain(name) not in map(plain, found))
        listed = ", ".join(found[:MAX_LISTED]) + (", ..." if len(found) > MAX_LISTED else "")
        super().__init__(
            f"it has {'' if rows else 'no rows, and '}no column {missing}. Its columns are: {listed}."
            if found
            else f"it has no header with {missing}. A table must be UTF-8 text with a line of column names."
        )
        self.found = found


class Sheet:
    """A file whose header has all the columns of one of the `layouts`; `layout` is the first that fits."""

    def __init__(self, path: Path, *layouts: Sequence[str]) -> None:
        self.path = path
        with open_bytes(path) as stream:
            head = stream.read(HEAD_BYTES)
        raw = head.splitlines(keepends=True)[:HEAD_LINES]
        lines = [line.decode(errors="replace").lstrip("\ufeff").rstrip("\r\n") for line in raw]
        if not any(line.strip() for line in lines) and len(head) < HEAD_LINES:
            raise Unusable("empty: the file has no content")
        number, self.separator, self.columns, self.layout = _find_header(lines, layouts)
        self.preamble = lines[:number]
        self._start = sum(map(len, raw[: number + 1]))
        self._old_mac = raw[number].endswith(b"\r")

    @classmethod
    def fits(cls, path: Path, *layouts: Sequence[str]) -> bool:
        try:
            cls(path, *layouts)
        except (DataError, OSError):
            return False
        return True

    def __contains__(self, name: str) -> bool:
        return pick(name, self.columns) is not None

    def optional(self, *names: str) -> list[str]:
        """Those of `names` that are present. A near miss means a damaged header, not an absent column."""
        others = set(map(plain, self.columns)) - set(map(plain, names))
        for name in names:
            if name not in self and difflib.get_close_matches(plain(name), others, cutoff=0.75):
                raise DataError(f"its header is damaged: the column {name!r} is misspelt")
        return [name for name in names if name in self]

    def read(
        self, time: str | None, numbers: Sequence[str], texts: Sequence[str] = (), ignore: bytes = COMMENT
    ) -> pl.DataFrame:
        """The named columns, under those names. Lines that are not rows and match `ignore` are skipped."""
        names = list(dict.fromkeys([*filter(None, [time]), *numbers, *texts]))
        converter = Numbers()
        parts = [
            typed(cells, time, numbers, converter, place) for cells, place in self._blocks(names, ignore)
        ]
        if not sum(map(len, parts)):
            raise Unusable("empty: the file has a header and no rows")
        return pl.concat(parts, how="vertical_relaxed", rechunk=True) if len(parts) > 1 else parts[0]

    def samples(
        self, time: str, numbers: Sequence[str], texts: Sequence[str] = (), ignore: bytes = COMMENT
    ) -> pl.DataFrame:
        """`read`, for rows that must be the samples of one recording."""
        rows = self.read(time, numbers, texts, ignore)
        check_clock(rows, time)
        return rows

    def _blocks(self, names: list[str], ignore: bytes) -> Iterator[tuple[pl.DataFrame, Place]]:
        positions = {name: pick(name, self.columns) for name in names}
        used = sorted({position for position in positions.values() if position is not None})
        if None in positions.values():
            raise MissingColumns(names, self.columns)
        separator, width, next_line = self.separator.encode(), len(self.columns), len(self.preamble) + 2
        for block in read_blocks(self.path, self._start):
            if self._old_mac:
                block = block.replace(b"\r", b"\n")
            if not (block := close_last_line(block, separator, width, used[-1] == width - 1)):
                continue
            block, lines, next_line = whole_rows(block, separator, width, next_line, re.compile(ignore))
            if not len(lines):
                continue
            try:
                cells = pl.read_csv(
                    block,
                    has_header=False,
                    separator=self.separator,
                    columns=used,
                    infer_schema=False,
                    truncate_ragged_lines=True,
                    encoding="utf8-lossy",
                ).get_columns()
            except pl.exceptions.PolarsError:  # its message would quote the file
                cells = []
            if not cells or len(cells[0]) != len(lines):
                raise DataError(f"the quotes in lines {lines[0]} to {lines[-1]} do not enclose whole cells")
            by_position: dict[int | None, pl.Series] = dict(zip(used, cells, strict=True))
            yield (
                pl.DataFrame([by_position[position].alias(name) for name, position in positions.items()]),
                lambda row, lines=lines: f"line {lines[row]}",  # type: ignore[misc]
            )


@contextmanager
def sidecar_errors(path: Path) -> Iterator[None]:
    """Name `path` in errors, which would otherwise seem to be about the recording's own file."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{path.name}: {error}") from None


def typed(
    cells: pl.DataFrame, time: str | None, numbers: Sequence[str], converter: Numbers, place: Place
) -> pl.DataFrame:
    """Turn `time` and `numbers` into numbers, and drop empty rows. Every other row must have a time."""
    columns = [
        converter.convert(column, place, exact=column.name == time)
        if column.name == time or column.name in numbers
        else column
        for column in cells.get_columns()
    ]
    rows = pl.DataFrame(columns)
    if time is None or (timed := rows[time].is_finite().fill_null(False)).all():
        return rows
    filled = rows.select(pl.any_horizontal(pl.col(pl.Float64).is_finite(), False)).to_series()
    if len(untimed := (filled & ~timed).arg_true()):
        raise DataError(f"{place(untimed[0])}: {time} is missing from a row that has other values.")
    return rows.filter(timed)


def _split(line: str, separator: str) -> list[str]:
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
    except csv.Error:
        return []
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _find_header(
    lines: list[str], layouts: Sequence[Sequence[str]]
) -> tuple[int, str, list[str], Sequence[str]]:
    wanted = [{plain(name) for name in layout} for layout in layouts]
    firsts = {plain(layout[0]) for layout in layouts}
    for number, line in enumerate(lines):
        if not any(first in plain(line) for first in firsts):
            continue
        for separator in SEPARATORS:
            columns = _split(line, separator)
            present = set(map(plain, columns))
            for layout, names in zip(layouts, wanted, strict=True):
                if names <= present:
                    return number, separator, columns, layout
    filled = [line for line in lines if line.strip()]
    found = _likely_header(filled)
    closest = max(layouts, key=lambda layout: len(set(map(plain, layout)) & set(map(plain, found))))
    raise MissingColumns(closest, found, rows=len(filled) > 1)


def _likely_header(lines: list[str]) -> list[str]:
    """The names right above the rows of numbers. Titles and comments, which may name a person, are not."""
    lines = [line for line in lines if not line.startswith("#")]
    separator = max(SEPARATORS.strip(" "), key="".join(lines).count)
    below = None
    for line in reversed(lines):
        names = _split(line, separator)
        if any(map(_is_number, names)):
            below = line
        elif len(names) >= 3 and (below or len(lines) == 1):
            aligned = len(names) <= (below or line).count(separator) + 1 <= line.count(separator) + 2
            return names if aligned and all(map(str.isprintable, names)) else []
    return []


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", cell, re.IGNORECASE))
