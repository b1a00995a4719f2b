"""A sweep's jobs as they stand on disk."""

import io
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from gazebench.results.folder import CONFIG, Result
from gazebench.results.sweeps import Sweep
from gazebench.store.keys import checksum, digest

LOSSES = "losses.parquet"
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ten times faster, where it is built
NEEDED_FILES = (CONFIG, LOSSES, "tokenizer.json", "distributions.json")  # weights would fill the memory

Sums = dict[tuple[str, str], tuple[float, float]]  # (group, recording) to the total bits and their count


@dataclass(eq=False)
class Job:
    folder: Path
    params: dict[str, str]
    about: dict[str, Any]
    result: Result | None
    failure: str | None
    content: str | None  # changes when the result does

    @property
    def status(self) -> str:
        return "finished" if self.result else "unfinished" if self.failure is None else "failed"

    @property
    def repeat(self) -> tuple[int, int]:
        return self.about["seed"], self.about["fold"]

    @cached_property
    def config(self) -> dict[str, Any]:
        text = self.result.files.get(CONFIG, b"{}") if self.result else b"{}"
        return yaml.load(text, LOADER)

    @cached_property
    def losses(self) -> dict[str, Sums]:
        import polars as pl

        losses: dict[str, Sums] = {}
        if self.result and LOSSES in self.result.files:
            for row in pl.read_parquet(io.BytesIO(self.result.files[LOSSES])).iter_rows(named=True):
                sums = losses.setdefault(row["measure"], {})
                sums[row["group"], row["recording"]] = row["total"], row["count"]
        return losses


def load_jobs(folder: Path, sweep: Sweep) -> list[Job]:
    jobs = []
    excluded: dict[str, str] = {}
    for planned in sweep.jobs:
        params = dict(planned.params)
        for axis in params:
            if axis.endswith(".exclude"):  # its values are recording ids
                params[axis] = excluded.setdefault(params[axis], f"list {len(excluded) + 1}")
        failure = content = None
        if result := planned.result(folder):
            files = {name: result.files[name] for name in NEEDED_FILES if name in result.files}
            content = digest(vars(result) | {"files": {name: checksum(files[name]) for name in files}})
            result = replace(result, files=files)
        else:
            failure = planned.failure(folder)
        jobs.append(Job(folder / planned.folder, params, planned.about, result, failure, content))
    return jobs
