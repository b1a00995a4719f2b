"""Time and memory from files to a result, at ten times the data."""

import tempfile
from pathlib import Path

import polars as pl

import gazebench
from benchmarks.pages import write_table
from benchmarks.timing import command, seconds

TABLES = ["dataset=table", "dataset.root=study"]
POOLED = ["dataset=[table,sim_everyday]", "dataset.table.root=study"]
JOBS = {
    "The default job": TABLES,
    "`tokenizer=recommended`, on tick events": [*TABLES, "tokenizer=recommended"],
    "`tokenizer=learned`": [*TABLES, "tokenizer=learned"],
    "`experiment=pretrain`, pooled with a second source, for 300 steps": [
        "experiment=pretrain",
        *POOLED,
        "trainer.max_steps=300",
    ],
}
OTHER_SHAPES = ((10, 72_000), (12_000, 60))  # recordings, seconds in each


def write_study(folder, recordings, duration_s):
    for first in range(0, recordings, batch := max(1, 36_000 // duration_s)):
        settings = {"participants": min(batch, recordings - first), "recordings_per_participant": 1}
        for one in gazebench.read("sim_reading", seed=first, duration_s=duration_s, **settings):
            table = pl.DataFrame({name: getattr(one, name) for name in ("time_ms", "yaw_deg", "pitch_deg")})
            table.write_csv(folder / f"{one.participant}.csv", float_precision=3)


def rows_for(recordings, duration_s, jobs):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study").mkdir()
        write_study(Path(folder, "study"), recordings, duration_s)
        for title, settings in jobs.items():
            spent_s, peak_gb = command(folder, *settings)
            row = [
                f"{recordings * duration_s // 3600} h in {recordings:,} files",
                title,
                seconds(spent_s),
                f"{peak_gb:.1f}",
            ]
            print(*row, flush=True)
            yield row


def main():
    rows = [row for recordings in (20, 200) for row in rows_for(recordings, 3600, JOBS)]
    rows += [row for shape in OTHER_SHAPES for row in rows_for(*shape, {"The default job": TABLES})]
    write_table("scale", ["Data", "Job", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
