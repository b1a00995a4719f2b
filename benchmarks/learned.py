"""The error of a path that is rebuilt from tokens, against time: a table of docs/learned.md.

python -m benchmarks.learned  # real datasets are read from $GAZEBENCH_DATA, or data
"""

import time
import warnings

import numpy as np

import gazebench
from benchmarks.tokens import drift_deg, push_ms
from gazebench.data.recording import Recording
from gazebench.tokenizers import Tokenizer

DATASETS = ("eyenavgs", "gear", "egtea", "errands")
EDGES_S = (0, 1, 5, 20, 50)


def halves(name: str) -> tuple[list[Recording], list[Recording]]:
    """Every other person's recordings, and those of the rest."""
    with warnings.catch_warnings(action="ignore"):
        recordings = gazebench.read(name)
    first = sorted({recording.participant for recording in recordings})[::2]
    return (
        [recording for recording in recordings if recording.participant in first],
        [recording for recording in recordings if recording.participant not in first],
    )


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
    tokenizers = {"recommended": gazebench.make_tokenizer("recommended")}
    for dataset in DATASETS:
        training, unseen = halves(dataset)
        start_s = time.process_time()
        own = gazebench.make_tokenizer("learned").fit(training)
        spent_s, scored = time.process_time() - start_s, clips(unseen)
        tokenizers.setdefault(f"learned on {DATASETS[0]}", own)
        centre_deg = np.concatenate([np.c_[r.yaw_deg, r.pitch_deg][r.valid] for r in training]).mean(axis=0)
        off_deg = np.hstack([np.hypot(*(np.c_[r.yaw_deg, r.pitch_deg] - centre_deg).T) for r in scored])
        print(f"{dataset}: fitted in {spent_s:.0f} CPU-s; {len(scored)} clips, cut at {EDGES_S} s")
        print(f"  the training people's mean position: {np.nanmean(off_deg):.1f}")
        for name, tokenizer in (tokenizers | {"learned": own}).items():
            moves_deg = np.round(drift_deg(tokenizer, scored, "rebuild"), 1)
            print(f"  {name}:", errors_deg(tokenizer, scored).round(1), "moves:", moves_deg)
    for rate_hz in (30, 60, 200):
        print(
            f"One push at {rate_hz} Hz, median and 99th percentile in ms:", np.round(push_ms(own, rate_hz), 2)
        )


if __name__ == "__main__":
    main()
