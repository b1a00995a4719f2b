"""Delimited text or a workbook: find the header by its names, then read those columns with polars."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mode

import numpy as np
import polars as pl

from gazebench.data.readers.cells import LINE, MissingColumns, pick, plain, typed
from gazebench.data.readers.clock import check_clock
from gazebench.data.readers.files import check_size, open_bytes, read_blocks
from gazebench.data.screening import Unusable
from gazebench.errors import DataError

SEPARATORS = "\t;|, "
HEAD_BYTES, HEAD_LINES = 2**16, 200  # how far down the header may be
COMMENT = rb"\s*#(?!N/A)"
NUMBER = r"[-+(]?\d[-\d.,e: /)]*"
QUOTED_LINE = re.compile(rb'(?:[^"\n]++|"[^"]*+")*+\n')  # quotes may hold line ends
END = "\x1f"  # put in a last cell of every line, since polars fills up short rows and cuts long ones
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
        self._workbook = _worksheet_text(path, worksheet, layouts) if path.suffix.lower() == ".xlsx" else b""
        with open_bytes(path) as stream:
            head = (self._workbook or stream.read(HEAD_BYTES))[:HEAD_BYTES]
        lines = b"\n".join(head.splitlines()[:HEAD_LINES]).decode("utf-8-sig", errors="replace").split("\n")
        if not any(map(str.strip, lines)) and len(head) < HEAD_LINES:
            raise Unusable("empty: the file has no content")
        if names:
            self.separator = _separator(lines)
            self._skipped, self.columns, self.layout = 0, list(names), names
        elif header := _find_header(lines, layouts):
            self._skipped, self.separator, self.columns, self.layout = header
        else:
            raise _no_header(head, lines, layouts)
        self.preamble = lines[: self._skipped][:-1]
        self._start = sum(map(len, head.splitlines(keepends=True)[: self._skipped]))
        # Empty cells past the header's are a habit if most rows have them, and shifted values if one has.
        widths = [len(_split(line, self.separator)) for line in lines[self._skipped :][:7]]
        self._width = mode([width for width in widths if width >= len(self.columns)] or [len(self.columns)])

    @classmethod
    def fits(cls, path: Path, *layouts: Sequence[str]) -> bool:
        try:
            return bool(cls(path, *layouts))
        except (DataError, OSError):
            return False

    def __contains__(self, name: str) -> bool:
        return plain(name) in map(plain, self.columns)

    def optional(self, *names: str) -> list[str]:
        return [name for name in names if name in self]

    def read(
        self, time: str | None, numbers: Sequence[str], texts: Sequence[str] = (), ignore: bytes = COMMENT
    ) -> pl.DataFrame:
        """The named columns, under those names. Lines that are not rows and match `ignore` are skipped."""
        return typed(self.cells([*filter(None, [time]), *numbers, *texts], ignore), time, numbers).drop(LINE)

    def samples(
        self, time: str, numbers: Sequence[str], texts: Sequence[str] = (), ignore: bytes = COMMENT
    ) -> pl.DataFrame:
        """`read`, for rows that must be the samples of one recording."""
        rows = typed(self.cells([time, *numbers, *texts], ignore, logged=True), time, numbers).drop(LINE)
        check_clock(rows, time)
        return rows

    def cells(self, names: Sequence[str], ignore: bytes = COMMENT, logged: bool = False) -> pl.DataFrame:
        """The named columns as text. A `logged` file may stop in the middle of its last row."""
        positions, next_line, parts = pick(names, self.columns), self._skipped + 1, []
        blocks = [self._workbook[self._start :]] if self._workbook else read_blocks(self.path, self._start)
        for block in filter(None, blocks):
            if b"\r" in block:
                block = block.replace(b"\r", b"" if b"\n" in block else b"\n")
            if not block.endswith(b"\n"):
                cut = logged and self._is_cut(block[-HEAD_BYTES:].splitlines(), positions)
                block = block[: block.rfind(b"\n") + 1] if cut else block + b"\n"
            cells, count = self._parse(block.removeprefix(BOM_UTF8), positions, next_line, ignore)
            parts.append(cells)
            next_line += count
        if not sum(map(len, parts)):
            raise Unusable("empty: the file has a header and no rows")
        return pl.concat(parts) if len(parts) > 1 else parts[0]

    def _parse(
        self, block: bytes, positions: dict[str, int], first: int, ignore: bytes
    ) -> tuple[pl.DataFrame, int]:
        """The rows of `block`, whose first line is number `first`, and how many lines it has."""
        separator, spare = self.separator.encode(), range(len(self.columns), self._width)
        header = self.separator.join(map(str, range(self._width + 1))).encode() + b"\n"
        try:
            cells = pl.read_csv(
                header + block.replace(b"\n", separator + END.encode() + b"\n"),
                separator=self.separator,
                columns=sorted({*positions.values(), *spare, self._width}),
                infer_schema=False,
                null_values="NA",
                truncate_ragged_lines=True,
                encoding="utf8" if block.isascii() else "utf8-lossy",  # the first is faster
            )
        except pl.exceptions.PolarsError:  # its message would quote the file
            odd = next((at for at, line in enumerate(block.split(b"\n")) if line.count(b'"') % 2), 0)
            raise DataError(f"from line {first + odd} on, a quote does not enclose a whole cell") from None
        whole = cells[str(self._width)].eq_missing(END)
        for position in spare:
            whole &= cells[str(position)].str.strip_chars().fill_null("") == ""
        line = pl.Series(np.arange(first, first + len(cells), dtype=np.uint32))
        named = pl.DataFrame({LINE: line} | {name: cells[str(at)] for name, at in positions.items()})
        if whole.all():
            return named, len(cells)
        lines = QUOTED_LINE.findall(block) if b'"' in block else block.split(b"\n")
        for row in (~whole).arg_true():
            if lines[row].strip(b" \t\n\x1a" + separator) and not re.match(ignore, lines[row]):
                count = len(_split(lines[row].decode(errors="replace"), self.separator))
                raise DataError(
                    f"line {first + row} has {count} cells where the table has {len(self.columns)} columns. "
                    "It is damaged, is not a sample, or has the separator inside a value."
                )
        return named.filter(whole), len(cells)

    def _is_cut(self, lines: list[bytes], positions: dict[str, int]) -> bool:
        """Whether the last line lacks cells, or ends in a value that is only the start of those above."""
        separator = self.separator.encode()
        if lines[-1].count(separator) + 1 < self._width or lines[-1].count(b'"') % 2:
            return True
        ends = [line.rpartition(separator)[2].strip(b" -") for line in lines[-HEAD_LINES:]]
        if any(b"." in end or b"," in end for end in ends):
            ends = [re.sub(rb"^\d+", b"0", end) for end in ends]
        *above, last = (re.sub(rb"\d", b"0", end) for end in ends)
        shorter = last not in above and any(shape.startswith(last) for shape in above)
        return shorter and self._width - 1 in positions.values()


@contextmanager
def sidecar_errors(path: Path) -> Iterator[None]:
    """Name `path` in errors, which would otherwise seem to be about the recording's own file."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{path.name}: {error}") from None


def read_parquet(path: Path) -> pl.DataFrame:
    check_size(path)
    try:
        with open_bytes(path) as stream:
            return pl.read_parquet(stream.read())
    except pl.exceptions.PolarsError:
        raise DataError("it is not a Parquet file, or is damaged") from None


def _worksheet_text(path: Path, worksheet: str | None, layouts: Sequence[Sequence[str]]) -> bytes:
    """As CSV, the worksheet of that name, or else the only one that is more than a few notes."""
    from fastexcel import FastExcelError  # slow to import

    check_size(path)
    try:
        with open_bytes(path) as stream:
            sheets = pl.read_excel(
                stream.read(), sheet_id=0, has_header=False, infer_schema_length=0, raise_if_empty=False
            )
    except FastExcelError:
        raise DataError("it is not an Excel workbook, or is damaged or has a password") from None
    texts = {name: cells.write_csv(include_header=False) for name, cells in sheets.items() if len(cells)}
    chosen = [name for name in texts if worksheet in (None, name)]
    if len(chosen) > 1:
        heads = {name: texts[name].split("\n", HEAD_LINES) for name in chosen}
        chosen = [
            name for name, head in heads.items() if len(head) > HEAD_LINES or _find_header(head, layouts)
        ]
    if len(chosen) != 1:
        raise DataError(f"one worksheet is read: set worksheet to one with rows, of {', '.join(sheets)}.")
    return texts[chosen[0]].encode()


def _split(line: str, separator: str) -> list[str]:
    try:
        return list(map(str.strip, next(csv.reader([line], delimiter=separator), [])))
    except csv.Error:
        return []


def _separator(lines: list[str]) -> str:
    """The first that most lines have. Commas and spaces come last, since values may hold them."""
    filled = [line for line in lines if line.strip()]
    return next((mark for mark in SEPARATORS if 2 * sum(mark in line for line in filled) > len(filled)), ",")


def _find_header(
    lines: list[str], layouts: Sequence[Sequence[str]]
) -> tuple[int, str, list[str], Sequence[str]] | None:
    for number, line in enumerate(lines, start=1):
        for layout in [layout for layout in layouts if plain(layout[0]) in plain(line)]:
            for separator in SEPARATORS:
                columns = _split(line.rstrip(f"{separator} "), separator)
                if set(map(plain, layout)) <= set(map(plain, columns)):
                    return number, separator, columns, layout
    return None


def _no_header(head: bytes, lines: list[str], layouts: Sequence[Sequence[str]]) -> MissingColumns:
    """Lists the names right above the rows. Titles and comments, which may name a person, are not those."""
    if other := next((cause for start, cause in OTHER_FORMATS.items() if re.match(start, head)), None):
        return MissingColumns(layouts[0], [], other)
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    separator = _separator(lines)
    rows = [_split(line, separator) for line in lines] or [[]]
    # The header is above the first row with a number. If no row has one, it is the first.
    first = next((at for at, row in enumerate(rows) if any(re.fullmatch(NUMBER, cell) for cell in row)), 1)
    found = [name for name in rows[first - 1] if name] if first else []
    if len(found) < max(2, len(rows[-1]) / 2):
        return MissingColumns(layouts[0], [], NO_HEADER)
    closest = max(layouts, key=lambda layout: len(set(map(plain, layout)) & set(map(plain, found))))
    return MissingColumns(closest, found, "It has no rows." if len(rows) == 1 else "")
