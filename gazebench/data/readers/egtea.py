"""EGTEA Gaze+: BeGaze exports of people cooking, and one table of their actions."""

from pathlib import Path

import numpy as np
import polars as pl

from gazebench.data.readers.begaze import EGTEA_NAME, BeGazeReader
from gazebench.data.readers.files import is_file, read_whole
from gazebench.data.readers.shared_table import read_once
from gazebench.data.readers.sheet import Sheet
from gazebench.data.recording import ACTIVITY, Recording, Span
from gazebench.errors import DataError

ACTIONS = "raw_annotations/action_labels.csv"
ANNOTATIONS = ["action_annotation", "action_annotation.zip", "action_annotation.zip/action_annotation"]


class EgteaReader(BeGazeReader):
    def recognises(self, root: Path) -> bool:
        return any(EGTEA_NAME.match(path.name) for path in self.find(root))

    def read_older(self, sheet: Sheet) -> Recording:
        recording, session = super().read_older(sheet), self.stem(sheet.path)
        table = next(filter(is_file, (session.parent / name / ACTIONS for name in ANNOTATIONS)), None)
        if table is None or recording.frame is None:
            return recording
        # The actions are timed by the video, from which the gaze clock drifts by seconds.
        video_ms = np.maximum.accumulate(recording.frame) * 1000 / self.video_fps
        edges_ms = np.append(recording.time_ms, recording.time_ms[-1] + recording.interval_ms)
        if (actions := read_once(_actions, table).get(session.name)) is None:
            return recording
        starts_ms, ends_ms = (
            edges_ms[np.searchsorted(video_ms, actions[edge].to_numpy())].tolist()
            for edge in ("start", "end")
        )
        spans = map(Span, starts_ms, ends_ms, actions["verb"].to_list(), strict=True)
        return recording.with_spans(ACTIVITY, (span for span in spans if span.start_ms < span.end_ms))


def _actions(table: Path) -> dict[str, pl.DataFrame]:
    """Each session's verbs, with their start and end in ms on the video's clock."""
    places, start, end = (
        {"clip": 1, "session": 2, "start": 3, "end": 4, "verb": 6},
        pl.col("start"),
        pl.col("end"),
    )
    try:
        cells = pl.read_csv(
            read_whole(table), separator=";", has_header=False, comment_prefix="#", infer_schema=False
        )
        rows = cells.select(**{name: pl.nth(place).str.strip_chars() for name, place in places.items()})
        rows = rows.cast({"start": pl.Float64, "end": pl.Float64}).drop_nulls()
    except pl.exceptions.PolarsError:
        raise DataError("it is not EGTEA's table of actions, or is damaged") from None
    if benchmark := _benchmark_clips(table.parents[1]):
        rows = rows.filter(pl.col("clip").is_in(benchmark))
    # Where two actions overlap, neither label can be trusted.
    apart = rows.sort("start", "end").with_columns(
        start=pl.max_horizontal(start, end.cum_max().shift().over("session")),
        end=pl.min_horizontal(end, start.shift(-1).over("session")),
    )
    return {str(session): own for (session,), own in apart.partition_by("session", as_dict=True).items()}


def _benchmark_clips(folder: Path) -> list[str]:
    """The clips of EGTEA's own benchmark, which leaves out rare actions. Each of its splits lists all."""
    splits = filter(is_file, [folder / "train_split1.txt", folder / "test_split1.txt"])
    lines = [line for path in splits for line in read_whole(path).decode(errors="replace").splitlines()]
    return [line.rsplit("-F", 2)[0] for line in lines]
