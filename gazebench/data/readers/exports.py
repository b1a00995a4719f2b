"""What the exports of vendors' analysis software share: many recordings in a table, and named events."""

import numpy as np
import polars as pl

from gazebench.data.readers.cells import Words
from gazebench.data.screening import Unusable


def part_rows(rows: pl.DataFrame, columns: list[str]) -> dict[str, pl.DataFrame]:
    """The rows of each recording, by the values of those `columns` that are present and not constant."""
    if rows.is_empty():
        raise Unusable("empty: the file has no gaze samples")
    rows = rows.with_columns(_names(rows[name]) for name in columns if name in rows)
    if not (varying := [name for name in columns if name in rows and rows[name].n_unique() > 1]):
        return {"": rows}
    parts = rows.partition_by(varying, as_dict=True)
    return {"/".join(filter(None, values)) or "unnamed": part for values, part in parts.items()}


def event_labels(cells: pl.Series) -> np.ndarray:
    """FIXATION, SACCADE or UNLABELLED."""
    return Words(cells).codes(["Fixation", "Visual Intake"], ["Saccade"])


def _names(cells: pl.Series) -> pl.Series:
    return pl.Series(cells.name, Words(cells).spelt_alike(), pl.String)
