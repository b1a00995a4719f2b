"""A table whose rows take turns between people or eyes, which would be read as one restless gaze."""

import numpy as np
import polars as pl

from gazebench.data.readers.cells import Frame, plain
from gazebench.data.readers.sheet import Sheet
from gazebench.errors import DataError

CHECKED_ROWS, MIN_ROWS_EACH = 1000, 10
MIN_ZIGZAG_DEG = 0.5


def refuse_taking_turns(
    table: Sheet | Frame, rows: pl.DataFrame, time: str | None, yaw_deg: np.ndarray, pitch_deg: np.ndarray
) -> None:
    """Name the column by which zigzagging gaze falls apart into steady paths, if there is one."""
    seen = np.flatnonzero(np.isfinite(yaw_deg))[:CHECKED_ROWS]
    if len(seen) < 2 * MIN_ROWS_EACH:
        return
    path = yaw_deg[seen] + 1j * pitch_deg[seen]
    step_deg = np.median(np.abs(np.diff(path)))
    # One eye gets clearly further in two steps than in one.
    if step_deg < MIN_ZIGZAG_DEG or np.median(np.abs(path[2:] - path[:-2])) > 1.3 * step_deg:
        return
    used = [plain(name) for name in rows.columns]
    others = [name for name in table.columns if plain(name) not in ["", *used]]
    others = [name for name in others if list(map(plain, table.columns)).count(plain(name)) == 1]
    if not others:
        return
    cells = rows[: seen[-1] + 1, :1].join(
        table.cells(None, [], others), rows.columns[0], maintain_order="left"
    )
    kept = cells.filter(rows[time][: len(cells)].is_first_distinct()) if time else cells
    for name in others:
        if "eye" in plain(name) and kept[name].n_unique() == 1:  # of two eyes at one time, the first is kept
            continue
        owner = cells[name][seen].cast(pl.String).fill_null("").rank("dense").to_numpy()
        turns = owner.max() * MIN_ROWS_EACH <= len(seen) and np.mean(owner[1:] != owner[:-1]) > 0.3
        if turns and np.median(np.abs(np.diff(path[owner.argsort(kind="stable")]))) < step_deg / 2:
            raise DataError(
                f"its rows take turns between {owner.max()} values of {name}, each with gaze of its own. "
                f"Set participant_column={name} if those are people, or keep one with row_filter."
            )
