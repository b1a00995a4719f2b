"""Delimited text or a workbook: find the header by its names, then read those columns with polars."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from gazebench.data.readers.cells import LINE, MissingColumns, pick, plain, typed
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.files import open_bytes, read_blocks
from gazebench.data.readers.lines import whole_rows, without_cut_row
from gazebench.data.readers.workbook import worksheet_text
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

SEPARATORS = "\t;|, "  # commas and spaces come last, since values may hold them
HEAD_BYTES, HEAD_LINES = 2**16, 200  # how far down the header may be
COMMENT = rb"\s*#(?!N/A)"
NUMBER = r"[-+(]?\d[-+\d.,e: /)]*"
NO_HEADER = "It has no header."
OTHER_FORMATS = {
    rb"\xff\xfe|\xfe\xff": "It is UTF-16 text: save it as UTF-8.",
    rb"PK\x03|\xd0\xcf|PAR1": "It is a workbook, archive or Parquet file, not named .xlsx, .zip or .parquet.",
    rb"\s*[\[{]\s*[{\"]": "It is JSON, not a table.",
    rb"\s*<": "It is XML or HTML, not a table.",
    rb"[^\x00]*\x00": "It is a binary file, not a table.",
}


class Sheet:
    """A file whose header has all the columns of one of the `layouts`; `layout` is the first that fits.

    A file without a header needs the `names` of all its columns.
    """

    def __init__(
        self, path: Path, *layouts: Sequence[str], names: Sequence[str] = (), worksheet: str | None = None
    ):
        self.path = path
        self._workbook = worksheet_text(path, worksheet, layouts) if path.suffix.lower() == ".xlsx" else b""
        with open_bytes(path) as stream:
            head = self._workbook[:HEAD_BYTES] or stream.read(HEAD_BYTES)
        raw = head.splitlines(keepends=True)[:HEAD_LINES]
        lines = [line.decode(errors="replace").strip("\ufeff\r\n") for line in raw]
        if not any(map(str.strip, lines)) and len(head) < HEAD_LINES:
            raise Unusable("empty: the file has no content")
        header = (0, _separator(lines), list(names), names) if names else _find_header(head, lines, layouts)
        self._skipped, self.separator, self.columns, self.layout = header
        self.preamble, self._start = lines[: self._skipped][:-1], sum(map(len, raw[: self._skipped]))
        self._first_rows = [_split(line, self.separator) for line in lines[self._skipped :][:7]]
        # Empty cells past the header's are a habit if most rows have them, and shifted values if one has.
        widths = [len(row) for row in self._first_rows if len(row) >= len(self.columns)]
        self._width = max(widths, key=widths.count, default=len(self.columns))

    @classmethod
    def fits(cls, path: Path, *layouts: Sequence[str]) -> bool:
        with suppress(DataError, OSError):
            return bool(cls(path, *layouts))
        return False

    def __contains__(self, name: str) -> bool:
        return plain(name) in map(plain, self.columns)

    def optional(self, *names: str) -> list[str]:
        return [name for name in names if name in self]

    def read(self, time: str | None, numbers: Sequence[str], texts: Sequence[str] = ()) -> pl.DataFrame:
        """The named columns, under those names."""
        return typed(self.cells(time, numbers, texts, logged=False), time, numbers).drop(LINE)

    def samples(
        self, time: str, numbers: Sequence[str], texts: Sequence[str] = (), ignore: bytes = COMMENT
    ) -> pl.DataFrame:
        """`read`, for the samples of one recording. Lines that are no rows and match `ignore` are skipped."""
        return check_clock(typed(self.cells(time, numbers, texts, ignore), time, numbers), time)

    def cells(
        self,
        time: str | None,
        numbers: Sequence[str],
        texts: Sequence[str],
        ignore: bytes = COMMENT,
        logged: bool = True,
    ) -> pl.DataFrame:
        """The named columns, for `typed` to finish. A `logged` file may stop in its last row."""
        positions = pick([*filter(None, [time]), *numbers, *texts], self.columns)
        types: dict[int, type[pl.DataType]] = {positions[name]: pl.Float64 for name in numbers}
        if time and not any("." in "".join(row[positions[time] :][:1]) for row in self._first_rows):
            types[positions[time]] = pl.Int64  # a nanosecond clock does not fit a float
        elif time:
            types[positions[time]] = pl.Float64
        for tried in types, {}:  # numbers that are not plain are read as text
            with suppress(pl.exceptions.PolarsError):  # its message would quote the file
                if not (parts := list(self._blocks(positions, tried, ignore, logged))):
                    raise Unusable("empty: the file has a header and no rows")
                return pl.concat(parts, rechunk=True) if len(parts) > 1 else parts[0]
        raise DataError("a quote does not enclose a whole cell")

    def _blocks(
        self, positions: dict[str, int], types: dict[int, type[pl.DataType]], ignore: bytes, logged: bool
    ) -> Iterator[pl.DataFrame]:
        separator, first = self.separator.encode(), self._skipped + 1
        spare = {f" {at}": at for at in range(len(self.columns), self._width)}
        for block in (
            [self._workbook[self._start :]] if self._workbook else read_blocks(self.path, self._start)
        ):
            block = block if b"\n" in block else block.replace(b"\r", b"\n")
            if logged:
                block = without_cut_row(block, separator, self._width, self._width - 1 in positions.values())
            block, lines, first = whole_rows(block, separator, self._width, first, ignore)
            if not len(lines):
                continue
            cells = pl.scan_csv(
                block,
                has_header=False,
                separator=self.separator,
                schema={str(at): types.get(at, pl.String) for at in range(self._width)},
                null_values="NA",
                encoding="utf8" if block.isascii() else "utf8-lossy",  # the first is faster
            )
            named = cells.select(**{name: str(at) for name, at in (positions | spare).items()}).collect()
            named.insert_column(0, pl.Series(LINE, lines))
            for name in spare:
                if len(shifted := (named.drop_in_place(name).str.strip_chars() != "").arg_true()):
                    raise DataError(f"line {lines[shifted[0]]} has {self._width} cells, more than the header")
            yield named


@contextmanager
def sidecar_errors(path: Path) -> Iterator[None]:
    """Name `path` in errors, which would otherwise seem to be about the recording's own file."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{path.name}: {error}") from None


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
    return []


def _separator(lines: list[str]) -> str:
    """The first that most lines have."""
    filled = [line for line in lines if line.strip()]
    return next((mark for mark in SEPARATORS if 2 * sum(mark in line for line in filled) > len(filled)), ",")


def _find_header(
    head: bytes, lines: list[str], layouts: Sequence[Sequence[str]]
) -> tuple[int, str, list[str], Sequence[str]]:
    """How many lines stand above the rows, the separator, the columns and the layout."""
    # numpy writes its header as a comment, so those are tried last.
    for number, line in sorted(enumerate(lines, start=1), key=lambda entry: entry[1].startswith("#")):
        for layout in [layout for layout in layouts if plain(layout[0]) in plain(line)]:
            for separator in SEPARATORS:
                columns = _split(line.removeprefix("# ").rstrip(f"{separator} "), separator)
                if set(map(plain, layout)) <= set(map(plain, columns)):
                    return number, separator, columns, layout
    if other := next((cause for start, cause in OTHER_FORMATS.items() if re.match(start, head)), None):
        raise MissingColumns(layouts[0], [], other)
    # Only the names right above the first number are listed: titles and comments may name a person.
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    separator = _separator(lines)
    rows = [_split(line, separator) for line in lines] or [[]]
    first = next((at for at, row in enumerate(rows) if any(re.fullmatch(NUMBER, cell) for cell in row)), 1)
    found = [name for name in rows[first - 1] if name] if first else []
    if len(found) < max(2, len(rows[-1]) / 2):
        raise MissingColumns(layouts[0], [], NO_HEADER)
    closest = max(layouts, key=lambda layout: len(set(map(plain, layout)) & set(map(plain, found))))
    raise MissingColumns(closest, found, "It has no rows." if len(rows) == 1 else "")
