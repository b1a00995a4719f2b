"""The recordings in an export that holds a whole study."""

import polars as pl

from gazebench.data.screening import Unusable


def part_rows(rows: pl.DataFrame, columns: list[str]) -> dict[str, pl.DataFrame]:
    """The rows of each recording, by the values of those `columns` that are present and not constant."""
    if rows.is_empty():
        raise Unusable("empty: the file has no gaze samples")
    varying = [name for name in columns if name in rows and rows[name].n_unique() > 1]
    if not varying:
        return {"": rows}
    parts = rows.partition_by(varying, as_dict=True)
    return {"/".join(map(str, values)): part for values, part in parts.items()}
