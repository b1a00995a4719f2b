"""Windows of gaze to classify. They depend on the recordings alone, so every representation gets the same."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazebench.data.recording import SLACK_MS, Recording, Span

MIN_VALID_SHARE = 0.5
MAX_WINDOWS = 4000  # of one dataset; the probe's cost grows with the cube


@dataclass(frozen=True, eq=False)
class Windows:
    """The arrays have an entry for each window."""

    recordings: Sequence[Recording]
    length_ms: float
    recording: np.ndarray
    start_ms: np.ndarray
    label: np.ndarray

    def __len__(self) -> int:
        return len(self.label)

    def only(self, rows: np.ndarray) -> Windows:
        return Windows(
            self.recordings, self.length_ms, self.recording[rows], self.start_ms[rows], self.label[rows]
        )

    @cached_property
    def gaze(self) -> list[Recording]:
        """Each window as a recording of its own, so that nothing outside it can reach its vector."""
        places = zip(self.recording, self.start_ms, strict=True)
        return [self.recordings[index].between(start, start + self.length_ms) for index, start in places]


def cut_windows(
    recordings: Sequence[Recording], length_ms: float, spans: Callable[[int], Iterable[Span]]
) -> Windows:
    """Windows that do not overlap, lie inside one span and are at least half valid.

    `spans` gives those of the recording at an index. Very many windows are thinned to a fixed sample.
    """
    indices, starts, labels = [], [], []
    for index, recording in enumerate(recordings):
        valid_ms = recording.time_ms[recording.valid]
        for span in spans(index):
            first_ms = max(span.start_ms, 0)
            last_ms = min(span.end_ms, recording.time_ms[-1] + recording.interval_ms)
            edges = first_ms + length_ms * np.arange((last_ms - first_ms + SLACK_MS) // length_ms + 1)
            # Against the samples that the tracker should have given, so that missing rows count as lost.
            valid = np.diff(np.searchsorted(valid_ms, edges - SLACK_MS)) * recording.interval_ms
            kept = edges[:-1][valid >= MIN_VALID_SHARE * length_ms - SLACK_MS].tolist()
            indices += [index] * len(kept)
            labels += [span.label] * len(kept)
            starts += kept
    windows = Windows(recordings, length_ms, np.array(indices, int), np.array(starts), np.array(labels, str))
    if len(windows) <= MAX_WINDOWS:
        return windows
    # The commonest classes give way first, so a rare one keeps all its windows.
    order = np.random.default_rng(0).permutation(len(windows))
    rank = np.empty(len(windows), int)
    for label in np.unique(windows.label):
        own = order[windows.label[order] == label]
        rank[own] = np.arange(len(own))
    return windows.only(np.sort(np.argsort(rank, kind="stable")[:MAX_WINDOWS]))
