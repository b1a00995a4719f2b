"""Causal tokens and rebuilt paths: the tables of docs/tokenizers.md.

python -m benchmarks.tokens  # real datasets are read from $GAZEBENCH_DATA, or data
"""

import warnings

import numpy as np

import gazebench
from gazebench.data.recording import Recording, make_recording
from gazebench.events import IVT, Events
from gazebench.tokenizers import Tokenizer

DATASETS = ("gear", "egtea", "eyenavgs", "nymeria")
MOST_RECORDINGS = 24
LAGS_S = (0.2, 1, 5, 30)
STRETCHES_S = ((0, 5), (5, 20), (20, np.inf))


def load(name: str) -> list[Recording]:
    with warnings.catch_warnings(action="ignore"):
        recordings = gazebench.read(name)
    return recordings[:: len(recordings) // MOST_RECORDINGS + 1]


def kinds_at(events: Events, time_ms: np.ndarray) -> np.ndarray:
    return events.kind[events.start_ms.searchsorted(time_ms, side="right") - 1]


def label_agreement(recordings: list[Recording]) -> list[float]:
    """The share of samples that the running threshold labels as the paper's does, in each stretch."""
    times, same = [], []
    for recording in recordings:
        time_ms = recording.trace().time_ms
        whole, running = (kinds_at(ivt.detect(recording), time_ms) for ivt in (IVT(), IVT().causal()))
        times.append((time_ms - time_ms[0]) / 1000)
        same.append(whole == running)
    time_s, agrees = np.concatenate(times), np.concatenate(same)
    return [agrees[(start <= time_s) & (time_s < end)].mean() for start, end in STRETCHES_S]


def windows_changed_by_the_interval(recordings: list[Recording], cut_s: float) -> tuple[int, int]:
    """Of the windows at 30 frames a second, how many change when a cut recording finds its own interval."""
    tokenizer, changed, frames_ms = gazebench.make_tokenizer(), 0, np.arange(0, cut_s * 1000, 1000 / 30)
    long = [recording for recording in recordings if recording.duration_s > cut_s]
    for recording in long:
        cut = recording.until(cut_s * 1000)
        reread = make_recording(cut.time_ms, cut.yaw_deg, cut.pitch_deg)
        kept, own = (tokenizer.encode(r).known_at(frames_ms, 16, -1, "recording") for r in (cut, reread))
        changed += (kept != own).any(axis=1).sum()
    return changed, len(long) * len(frames_ms)


def drift_deg(tokenizer: Tokenizer, recordings: list[Recording], method: str) -> list[float]:
    """For each lag, the mean error of a path's displacement over that time, from every event."""
    errors: dict[float, list[np.ndarray]] = {lag_s: [] for lag_s in LAGS_S}
    for recording in recordings:
        tokens = tokenizer.encode(recording)
        time_ms, error = tokens.events.time_ms, -tokens.events.position_deg
        if method == "rebuild":
            path = tokenizer.rebuild(tokens)
            error += np.stack([path.yaw_deg, path.pitch_deg], axis=1)
        elif method == "summed steps":
            error += tokenizer.decode(tokens.ids[tokenizer.ends_event(tokens.ids)]).cumsum(axis=0)
        for lag_s, found in errors.items():
            later = time_ms.searchsorted(time_ms + lag_s * 1000)
            inside = later < len(time_ms)
            found.append(np.hypot(*(error[later[inside]] - error[inside]).T))
    return [np.concatenate(found).mean() for found in errors.values()]


def main() -> None:
    for dataset in DATASETS:
        recordings = load(dataset)
        print(f"{dataset}, {len(recordings)} recordings")
        print(f"  labels as the paper's in {STRETCHES_S} s:", np.round(label_agreement(recordings), 3))
        for cut_s in (2, 10, 30):
            changed, windows = windows_changed_by_the_interval(recordings, cut_s)
            print(f"  windows changed by the interval of the first {cut_s} s: {changed} of {windows}")
        for name, method in (
            ("recommended", "standing still"),
            ("recommended", "summed steps"),
            ("recommended", "rebuild"),
            ("recommended_compact", "rebuild"),
            ("ang_delta", "rebuild"),
            ("ang_state_and_motion", "rebuild"),
        ):
            errors = drift_deg(gazebench.make_tokenizer(name), recordings, method)
            print(f"  {name}, {method}, degrees after {LAGS_S} s:", np.round(errors, 1))


if __name__ == "__main__":
    main()
