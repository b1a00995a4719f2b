"""EGTEA Gaze+: BeGaze exports of people cooking, and one table of their actions."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from gazebench.data.readers.begaze import EGTEA_NAME, BeGazeReader
from gazebench.data.readers.files import is_file, open_bytes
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
        spans = []
        for action in read_once(_actions, table).get(session.name, ()):
            start_ms, end_ms = edges_ms[np.searchsorted(video_ms, [action.start_ms, action.end_ms])].tolist()
            if start_ms < end_ms:
                spans.append(Span(start_ms, end_ms, action.label))
        return recording.with_spans(ACTIVITY, spans)


def _actions(table: Path) -> dict[str, list[Span]]:
    """Each session's verbs on the video's clock."""
    # The clip, its session, its start and end, and its verb
    columns = {1: pl.String, 2: pl.String, 3: pl.Float64, 4: pl.Float64, 6: pl.String}
    with open_bytes(table) as stream:
        text = stream.read()
    try:
        cells = pl.read_csv(text, separator=";", has_header=False, comment_prefix="#", infer_schema=False)
        rows = cells.select(pl.nth(place).str.strip_chars().cast(kind) for place, kind in columns.items())
    except pl.exceptions.PolarsError:
        raise DataError("it is not EGTEA's table of actions, or is damaged") from None
    actions, benchmark = defaultdict(list), _benchmark_clips(table.parents[1])
    for clip, session, *action in rows.drop_nulls().iter_rows():
        if clip in benchmark or not benchmark:
            actions[session].append(Span(*action))
    return {session: _apart(sorted(spans)) for session, spans in actions.items()}


def _benchmark_clips(folder: Path) -> set[str]:
    """The clips of EGTEA's own benchmark, which leaves out rare actions. Each of its splits lists all."""
    clips = set()
    for path in filter(is_file, [folder / "train_split1.txt", folder / "test_split1.txt"]):
        with open_bytes(path) as stream:
            clips |= set(re.findall(r"(\S+)-F\d+-F\d+", stream.read().decode(errors="replace")))
    return clips


def _apart(spans: list[Span]) -> list[Span]:
    """Sorted spans without the time that two of them share, when neither label can be trusted."""
    apart, taken_ms = [], -np.inf
    for span, next_ms in zip(spans, [*(span.start_ms for span in spans[1:]), np.inf], strict=True):
        apart.append(Span(max(span.start_ms, taken_ms), min(span.end_ms, next_ms), span.label))
        taken_ms = max(taken_ms, span.end_ms)
    return apart
