"""Cells to numbers. A cell that is neither a number nor a mark for a missing value is an error."""

from collections.abc import Callable, Iterable

import polars as pl

from gazebench.errors import DataError

MISSING = ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "-nan(ind)", "null", "none", "-", "."]
DECORATION = str.maketrans("", "", "_()[]")
THOUSANDS = r"^-?[1-9]\d{0,2},\d{3}$"
ONE_MARK = "Save the table with one decimal mark and no thousands separators."
Place = Callable[[int], str]  # names a row for the user


def plain(name: str) -> str:
    """What must agree for two column names to be the same."""
    return "".join(name.casefold().translate(DECORATION).split())


def pick(name: str, columns: Iterable[str]) -> int | None:
    """The position of the column called `name`."""
    wanted = plain(name)
    found = [position for position, column in enumerate(columns) if plain(column) == wanted]
    if len(found) > 1:
        raise DataError(f"{len(found)} columns are named {name!r}. Keep one.")
    return found[0] if found else None


class Numbers:
    """Converts the columns of one table, which must agree on their decimal mark."""

    def __init__(self) -> None:
        self._comma: str | None = None  # where one was seen
        self._point = False

    def convert(self, cells: pl.Series, place: Place, exact: bool = False) -> pl.Series:
        """Floats, or with `exact` integers where all are: a nanosecond clock does not fit a float."""
        if cells.dtype.is_numeric():
            return cells.cast(pl.Int64 if exact and cells.dtype.is_integer() else pl.Float64, strict=False)
        cells = cells.cast(pl.String)
        if (values := _cast(cells, exact)).null_count() > cells.null_count():
            tidy = cells.str.strip_chars()
            tidy = tidy.set(tidy.str.to_lowercase().is_in(MISSING).fill_null(False), None)
            values = _cast(tidy.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"]), exact)
            if len(bad := (values.is_null() & tidy.is_not_null()).arg_true()):
                raise DataError(f"{place(bad[0])}: {_not_a_number(cells.name, tidy[bad[0]])}")
            cells = tidy.drop_nulls()
            if len(commas := tidy.str.contains(",", literal=True).arg_true()):
                self._comma = self._comma or f"{place(commas[0])}: {cells.name} is {tidy[commas[0]]!r}"
                # Whole numbers, some with three digits after a comma
                if 0.2 * len(cells) < len(cells) - len(commas) and tidy[commas].str.contains(THOUSANDS).all():
                    raise DataError(f"{self._comma}, where the comma may separate thousands. {ONE_MARK}")
        if not self._point and values.dtype.is_float():
            self._point = cells.str.contains(".", literal=True).any()
        if self._comma and self._point:
            raise DataError(
                f"{self._comma}, but other numbers have a point, so one of the two may separate thousands. "
                + ONE_MARK
            )
        return values


def _cast(cells: pl.Series, exact: bool) -> pl.Series:
    if exact and (whole := cells.cast(pl.Int64, strict=False)).null_count() == cells.null_count():
        return whole
    return cells.cast(pl.Float64, strict=False)


def _not_a_number(column: str, cell: str) -> str:
    if plain(cell) == plain(column):
        return "the header comes again, so the file seems to hold several recordings. Save each on its own."
    # Text may be somebody's name, unless it is a spreadsheet's error code.
    shown = "text" if sum(map(str.isalpha, cell)) > 2 and cell[0] != "#" else repr(cell[:30])
    return f"{column} holds {shown}, which is not a plain number."
