"""A sweep's folder: `sweep.json` lists the planned jobs, and each has a result folder under `jobs/`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gazebench.atomic import write_bytes
from gazebench.errors import StoreError
from gazebench.results.folder import Result, find_result, to_json

FORMAT_VERSION = 1
PLAN, FAILURE = "sweep.json", "error.txt"


@dataclass(frozen=True)
class PlannedJob:
    name: str
    folder: str  # relative to the sweep's
    key: str
    params: dict[str, str]  # the swept settings, as typed
    about: dict[str, Any]  # as in `Result`, so that a missing result still has its place

    def result(self, sweep_folder: Path) -> Result | None:
        """None for a job that failed or has not finished."""
        result = find_result(sweep_folder / self.folder)
        return result if result and result.key == self.key else None

    def failure(self, sweep_folder: Path) -> str | None:
        path = sweep_folder / self.folder / FAILURE
        return path.read_text(encoding="utf-8") if path.exists() else None


@dataclass(frozen=True)
class Sweep:
    name: str  # the experiment's, or "sweep"
    id: str  # the name and a digest of the jobs' keys
    command: str
    axes: list[str]  # the keys of each job's `params`
    report: dict[str, Any]  # the `report` settings
    jobs: list[PlannedJob]


def write_sweep(folder: Path, sweep: Sweep) -> None:
    write_bytes(folder / PLAN, to_json({"format_version": FORMAT_VERSION} | asdict(sweep)))


def read_sweep(folder: Path) -> Sweep:
    try:
        plan = json.loads((folder / PLAN).read_bytes())
        if (version := plan.pop("format_version")) > FORMAT_VERSION:
            raise StoreError(f"{folder} has format version {version}: it needs a later gazebench")
        return Sweep(**plan | {"jobs": [PlannedJob(**job) for job in plan["jobs"]]})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StoreError(f"{folder / PLAN} does not open ({error}). Run the sweep's command again.") from None
