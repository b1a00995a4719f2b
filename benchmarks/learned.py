"""The error of a path that is rebuilt from tokens, against time: a table of docs/learned.md.

python -m benchmarks.learned  # real datasets are read from $GAZEBENCH_DATA, or data
"""

from itertools import pairwise

import numpy as np

import gazebench
from benchmarks.pages import TITLES, cells, write_table
from benchmarks.timing import halves
from gazebench.data.recording import Recording
from gazebench.tokenizers import Tokenizer

DATASETS = ("eyenavgs", "gear", "egtea", "errands")
EDGES_S = (0, 1, 5, 20, 50)


def clips(recordings: list[Recording]) -> list[Recording]:
    length_ms = 1000 * EDGES_S[-1]
    whole = (
        recording.between(start_ms, start_ms + length_ms)
        for recording in recordings
        for start_ms in length_ms * np.arange(recording.time_ms[-1] // length_ms)
    )
    return [clip for clip in whole if clip.valid.mean() > 0.5]


def errors_deg(tokenizer: Tokenizer, recordings: list[Recording]) -> np.ndarray:
    """The mean distance from gaze between each two `EDGES_S`. A path of steps alone gets the true start."""
    stretch, distance_deg = [], []
    for recording in recordings:
        tokens = tokenizer.encode(recording)
        gaze_deg = tokens.events.position_deg
        path = tokenizer.rebuild(tokens, start_deg=gaze_deg[0])
        stretch.append(np.digitize(tokens.events.time_ms / 1000, EDGES_S[1:-1]))
        distance_deg.append(np.hypot(*(np.c_[path.yaw_deg, path.pitch_deg] - gaze_deg).T))
    return np.bincount(np.hstack(stretch), np.hstack(distance_deg)) / np.bincount(np.hstack(stretch))


def main() -> None:
    rows, first = [], None
    for dataset in DATASETS:
        training, unseen = halves(dataset)
        own, scored = gazebench.make_tokenizer("learned").fit(training), clips(unseen)
        tokenizers = {"`learned`": own} | ({"`learned`, fitted on EyeNavGS": first} if first else {})
        first = first or own
        for name, tokenizer in (
            tokenizers | {"`recommended`": gazebench.make_tokenizer("recommended")}
        ).items():
            rows.append([TITLES[dataset], name, *cells(errors_deg(tokenizer, scored), 1)])
        centre_deg = np.concatenate([np.c_[r.yaw_deg, r.pitch_deg][r.valid] for r in training]).mean(axis=0)
        off_deg = np.hstack([np.hypot(*(np.c_[r.yaw_deg, r.pitch_deg] - centre_deg).T) for r in scored])
        rows.append([TITLES[dataset], "None: the mean position", "", "", "", f"{np.nanmean(off_deg):.1f}"])
    write_table("rebuilt", ["Corpus", "Tokenizer", *(f"{a}-{b} s" for a, b in pairwise(EDGES_S))], rows)


if __name__ == "__main__":
    main()
