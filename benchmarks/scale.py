"""Time and memory from files to a result, at ten times the data, and a sweep of 1,000 jobs."""

import tempfile
from pathlib import Path

import polars as pl

import gazebench
from benchmarks.timing import command, show

SHAPES = ((20, 3600), (200, 3600), (10, 72_000), (1200, 60), (12_000, 60))  # recordings, seconds in each


def write_study(folder, recordings, duration_s):
    for first in range(0, recordings, batch := max(1, 36_000 // duration_s)):
        settings = {"participants": min(batch, recordings - first), "recordings_per_participant": 1}
        for one in gazebench.read("sim_reading", seed=first, duration_s=duration_s, **settings):
            table = pl.DataFrame({name: getattr(one, name) for name in ("time_ms", "yaw_deg", "pitch_deg")})
            table.write_csv(folder / f"{one.participant}.csv", float_precision=3)


def main():
    for recordings, duration_s in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "study").mkdir()
            write_study(Path(folder, "study"), recordings, duration_s)
            seconds, peak_gb = command(folder, "dataset=table", "dataset.root=study")
            show(
                f"{recordings * duration_s // 3600} h at 60 Hz in {recordings:,} files",
                seconds,
                note=f"{peak_gb:.2f} GB",
            )
    with tempfile.TemporaryDirectory() as folder:
        sweep = [
            "-m",
            "model=ngram",
            "target=none",
            "dataset.participants=4",
            "dataset.duration_s=30",
            "track=false",
        ]
        sweep += ["tokenizer.delta_stride_ms=range(40,240,10)", "model.order=range(1,6)", "seed=range(10)"]
        show("1,000 small jobs", command(folder, *sweep, "hydra.sweep.dir=out", "hydra/launcher=joblib")[0])
        show("  their report alone", command(folder, "task=report", "dir=out")[0])
