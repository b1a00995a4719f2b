"""Excel workbooks, as the text that they would be saved as."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
lazy from fastexcel import FastExcelError

from gazebench.data.readers.cells import plain
from gazebench.data.readers.files import read_whole
from gazebench.errors import DataError

MAX_NOTES = 200  # rows


def worksheet_text(path: Path, worksheet: str | None, layouts: Sequence[Sequence[str]]) -> bytes:
    """As CSV, the worksheet of that name, or else the only one that is more than a few notes."""
    try:
        sheets = pl.read_excel(
            read_whole(path), sheet_id=0, has_header=False, infer_schema_length=0, raise_if_empty=False
        )
    except FastExcelError:
        raise DataError("it is not an Excel workbook, or is damaged or has a password") from None
    chosen = [cells for name, cells in sheets.items() if len(cells) and worksheet in (None, name)]
    if len(chosen) > 1:
        chosen = [cells for cells in chosen if len(cells) > MAX_NOTES or _has_header(cells, layouts)]
    if len(chosen) != 1:
        raise DataError(f"one worksheet is read: set worksheet to one with rows, of {', '.join(sheets)}.")
    return chosen[0].write_csv(include_header=False).encode()


def _has_header(cells: pl.DataFrame, layouts: Sequence[Sequence[str]]) -> bool:
    rows = [{plain(cell or "") for cell in row} for row in cells.iter_rows()]
    return any(set(map(plain, layout)) <= row for layout in layouts for row in rows)
