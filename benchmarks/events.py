"""The default I-VT on simulated and real datasets: the tables of docs/events.md other than Lund2013's.

python -m benchmarks.events  # real datasets are read from $GAZEBENCH_DATA, or data
"""

from typing import Any

import numpy as np

from benchmarks.pages import TITLES, cells, write_table
from benchmarks.timing import DATA, corpus
from gazebench.data.dataset import Dataset
from gazebench.data.recording import FIXATION, SACCADE, Recording
from gazebench.data.simulator import Simulator
from gazebench.events import IVT, Events, Native
from gazebench.settings import preset

RATES_HZ = (10, 30, 60, 90, 120, 200, 500, 1000)
NOISES_DEG = (0.01, 0.05, 0.1, 0.3)
NEON = "formats/pupil_cloud/2024-09-17_11-06-49-171c4f52"


def load(name: str, **settings: Any) -> list[Recording]:
    return Dataset.from_config(preset("dataset", name) | settings).load().recordings


def simulated_accuracy(rate_hz: float, noise_deg: float) -> tuple[float, float]:
    """Recall and precision of saccades. A found and a true one match when they share a sample."""
    (recording,) = Simulator(
        participants=1,
        recordings_per_participant=1,
        person_spread=0,
        duration_s=120,
        reading_share=0.5,
        rate_hz=rate_hz,
        tracker_noise_deg=noise_deg,
    ).generate()
    found, true = IVT().detect(recording), Native().detect(recording)
    match = (found.start_ms[found.kind == SACCADE] <= true.end_ms[true.kind == SACCADE, None]) & (
        found.end_ms[found.kind == SACCADE] >= true.start_ms[true.kind == SACCADE, None]
    )
    return match.any(axis=1).mean(), match.any(axis=0).mean()


def amplitudes_deg(events: Events) -> np.ndarray:
    """From each fixation to the next in its segment."""
    fixation = events.kind == FIXATION
    inside = np.diff(events.segment[fixation]) == 0
    return np.hypot(*np.diff(events.position_deg[fixation], axis=0)[inside].T)


def behaviour(recordings: list[Recording]) -> tuple[float, np.ndarray]:
    """I-VT events per second, and the quartiles of amplitude."""
    events = [IVT().detect(recording) for recording in recordings]
    per_s = sum(map(len, events)) / sum(recording.duration_s for recording in recordings)
    return per_s, np.percentile(np.concatenate([amplitudes_deg(each) for each in events]), [25, 50, 75])


def main() -> None:
    rows = [
        [str(noise_deg), *("{:.2f} / {:.2f}".format(*simulated_accuracy(hz, noise_deg)) for hz in RATES_HZ)]
        for noise_deg in NOISES_DEG
    ]
    write_table("saccades", ["Noise (deg)", *(f"{rate_hz} Hz" for rate_hz in RATES_HZ)], rows)

    datasets = {f"`{name}`": load(name) for name in ("sim_everyday", "sim_reading")}
    datasets |= {TITLES[name]: corpus(name).recordings for name in ("nymeria", "gear", "egtea", "eyenavgs")}
    datasets["GEAR, reading only"] = [own for own in datasets["GEAR"] if own.id.endswith("Reading")]
    rows = []
    for name, recordings in datasets.items():
        per_s, quartiles = behaviour(recordings)
        rows.append([name, str(len(recordings)), f"{per_s:.2f}", ", ".join(cells(quartiles, 1))])
    write_table(
        "behaviour", ["Dataset", "Recordings", "Events per second", "Amplitude quartiles (deg)"], rows
    )

    (neon,) = load("pupil_cloud", root=DATA / NEON)
    interfaces = {"The vendor": Native(), "I-VT": IVT(), "`high_rate_below_ms=0`": IVT(high_rate_below_ms=0)}
    counts = [str(np.sum(own.detect(neon).kind == FIXATION)) for own in interfaces.values()]
    write_table("neon", ["", *interfaces], [["Fixations", *counts]])


if __name__ == "__main__":
    main()
