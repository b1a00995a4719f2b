"""Causal tokens and rebuilt paths: the tables of docs/tokenizers.md.

python -m benchmarks.tokens  # real datasets are read from $GAZEBENCH_DATA, or data
"""

import numpy as np

import gazebench
from benchmarks.pages import cells, titles, write_table
from benchmarks.timing import corpus
from gazebench.data.recording import Recording, make_recording
from gazebench.events import IVT, Events
from gazebench.tokenizers import Tokenizer

DATASETS = ("gear", "egtea", "eyenavgs", "nymeria")
MOST_RECORDINGS = 24
LAGS_S = (1, 5, 30)
STRETCHES_S = {"0 to 5 s": (0, 5), "5 to 20 s": (5, 20), "Later": (20, np.inf)}


def load(name: str) -> list[Recording]:
    recordings = corpus(name).recordings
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
    return [agrees[(start <= time_s) & (time_s < end)].mean() for start, end in STRETCHES_S.values()]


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
    datasets = [load(name) for name in DATASETS]
    shares = np.transpose([label_agreement(recordings) for recordings in datasets])
    rows = [[title, *cells(own, 2)] for title, own in zip(STRETCHES_S, shares, strict=True)]
    changed = ("{:,} of {:,}".format(*windows_changed_by_the_interval(own, 30)) for own in datasets)
    write_table("causal", ["Time into a recording", *titles(DATASETS)], rows)
    write_table("interval", ["", *titles(DATASETS)], [["Token windows that change", *changed]])
    rows = []
    for title, name, method in (
        ("`recommended`", "recommended", "rebuild"),
        ("`recommended`, steps summed", "recommended", "summed steps"),
        ("`recommended_compact`", "recommended_compact", "rebuild"),
        ("`ang_state_and_motion`", "ang_state_and_motion", "rebuild"),
        ("`ang_delta`", "ang_delta", "rebuild"),
        ("A path that stands still, at `recommended`'s events", "recommended", "standing still"),
    ):
        errors = (drift_deg(gazebench.make_tokenizer(name), own, method) for own in datasets)
        rows.append([title, *(" / ".join(cells(own, 1)) for own in errors)])
    write_table("drift", ["", *titles(DATASETS)], rows)


if __name__ == "__main__":
    main()
