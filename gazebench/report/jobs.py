"""A sweep's jobs as they stand on disk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gazebench.results.folder import Result
from gazebench.results.sweeps import Sweep

BULKY = (".safetensors", "tokens.parquet", "trace.json")  # a whole sweep's would fill the memory


@dataclass(eq=False)
class SweepJob:
    folder: Path
    params: dict[str, str]
    about: dict[str, Any]
    result: Result | None
    failure: str | None = None

    @property
    def status(self) -> str:
        return "finished" if self.result else "unfinished" if self.failure is None else "failed"

    @property
    def repeat(self) -> tuple[int, int]:
        return self.about["seed"], self.about["fold"]

    @property
    def reads_tokens(self) -> bool:
        return self.about["tokenizer"] != "samples"

    @property
    def has_model(self) -> bool:
        return bool(self.result and (self.about["answer"] or self.result.provenance["training"]))

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.result.config if self.result else {}


def flat(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Settings by their dotted keys, with gazebench's classes by their short names."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value.rpartition(".")[2] if str(value).startswith("gazebench.") else value


def load_jobs(folder: Path, sweep: Sweep) -> list[SweepJob]:
    jobs = []
    for planned in sweep.jobs:
        own = folder / planned.folder
        if result := planned.result(folder):
            files = {name: content for name, content in result.files.items() if not name.endswith(BULKY)}
            jobs.append(SweepJob(own, planned.params, result.about, replace(result, files=files)))
        else:
            jobs.append(SweepJob(own, planned.params, planned.about, None, planned.failure(folder)))
    return jobs
