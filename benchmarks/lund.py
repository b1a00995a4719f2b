"""Saccade detection against the human coders of Lund2013.

python -m benchmarks.lund [folder]  # default: $GAZEBENCH_DATA/lund2013, or data/lund2013
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import cohen_kappa_score

from benchmarks.pages import cells, write_table
from benchmarks.timing import DATA
from gazebench.data.geometry import ray_to_angles
from gazebench.data.recording import SACCADE, Recording, make_recording
from gazebench.events import IVT

SETS = {"image": "_img", "dot": "_trial", "video": "_video"}
SCREEN_PX, SCREEN_M, DISTANCE_M = (1024, 768), (0.38, 0.30), 0.67
LUND_SACCADE = 2


class Trial(NamedTuple):
    recording: Recording
    saccade: dict[str, np.ndarray]  # per sample, from the coders MN and RA and from the authors' IVT


def read_trial(path: Path) -> Trial:
    table = pl.read_csv(path, infer_schema_length=None)
    x_px, y_px = table["x_px"].to_numpy(), table["y_px"].to_numpy()
    right_m = (x_px / SCREEN_PX[0] - 0.5) * SCREEN_M[0]
    up_m = (0.5 - y_px / SCREEN_PX[1]) * SCREEN_M[1]
    yaw_deg, pitch_deg = ray_to_angles(right_m, up_m, np.full(len(table), DISTANCE_M))
    tracked = (x_px != 0) | (y_px != 0)
    recording = make_recording(table["t_ms"].to_numpy(), yaw_deg, pitch_deg, tracked, id=path.stem)
    return Trial(recording, {name: table[name].to_numpy() == LUND_SACCADE for name in ("MN", "RA", "IVT")})


def read_halves(folder: Path) -> dict[str, dict[str, list[Trial]]]:
    """Trials by half and set. In each set, in order of name, they go in turn to tuning and held out."""
    sets = {
        name: [read_trial(path) for path in sorted(folder.glob(f"*{mark}*.csv"))]
        for name, mark in SETS.items()
    }
    halves = {"tuning": slice(0, None, 2), "held out": slice(1, None, 2), "all": slice(None)}
    return {half: {name: trials[part] for name, trials in sets.items()} for half, part in halves.items()}


def detector(ivt: IVT) -> Callable[[Trial], np.ndarray]:
    """A function that marks the samples of a trial that lie in a detected saccade."""

    def detect(trial: Trial) -> np.ndarray:
        events, time_ms = ivt.detect(trial.recording), trial.recording.time_ms
        saccade = events.kind == SACCADE
        begun = np.searchsorted(events.start_ms[saccade], time_ms, side="right")
        return begun > np.searchsorted(events.end_ms[saccade], time_ms, side="left")

    return detect


def kappa(trials: list[Trial], detect: Callable[[Trial], np.ndarray]) -> float:
    """Cohen's kappa for saccade against all else, over every sample, lost ones too, and both coders."""
    found = np.concatenate([detect(trial) for trial in trials])
    coded = np.concatenate([trial.saccade[coder] for coder in ("MN", "RA") for trial in trials])
    return float(cohen_kappa_score(coded, np.tile(found, 2)))


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else DATA / "lund2013"
    halves = read_halves(folder)
    if not all(halves["held out"].values()):
        sys.exit(f"{folder} does not hold Lund2013's image, dot and video trials; see docs/events.md")
    rows = []
    for name, detect, shown in (
        ("Default", detector(IVT()), list(halves)),
        ("`high_rate_below_ms=0`", detector(IVT(high_rate_below_ms=0)), ["all"]),
        ("I-VT of Andersson et al.", lambda trial: trial.saccade["IVT"], ["all"]),
    ):
        for half in shown:
            sets = halves[half].values()
            rows.append(
                [name, f"{half} ({sum(map(len, sets))})", *cells([kappa(own, detect) for own in sets], 2)]
            )
    write_table("lund", ["Detector", "Trials", *map(str.capitalize, SETS)], rows)


if __name__ == "__main__":
    main()
