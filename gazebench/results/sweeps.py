"""A sweep's folder: `sweep.json` lists the planned jobs, and each has a result folder under `jobs/`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from gazebench.errors import StoreError
from gazebench.results.folder import Result, find_result, to_json
from gazebench.store.keys import checksum
from gazebench.store.owned import require_free, write_owned

FORMAT_VERSION = 2  # format 1 has neither `objective` nor `notes`
PLAN, FAILURE = "sweep.json", "error.txt"
OWNER = "sweep"


@dataclass(frozen=True)
class PlannedJob:
    name: str
    folder: str  # relative to the sweep's
    key: str
    params: dict[str, str]  # the swept settings as typed, or numbered where they may name people
    about: dict[str, Any]  # as in `Result`, so that a missing result still has its place

    def result(self, sweep_folder: Path) -> Result | None:
        """None for a job that failed or has not finished."""
        result = find_result(sweep_folder / self.folder)
        return result if result and result.key == self.key else None

    def failure(self, sweep_folder: Path) -> str | None:
        path = sweep_folder / self.folder / FAILURE
        return path.read_text(encoding="utf-8") if path.exists() else None


@dataclass(frozen=True)
class Objective:
    """What a search ranks its trials by. They are all scored on validation data."""

    metric: str
    better: Literal["lower", "higher"]

    def value(self, job: PlannedJob, sweep_folder: Path) -> float | None:
        result = job.result(sweep_folder)
        return result.metrics.get(self.metric) if result else None


@dataclass(frozen=True)
class Sweep:
    name: str  # the experiment's, or "sweep", or "search"
    id: str  # the name and a digest of the jobs' keys
    command: str  # without the values that may name people
    axes: list[str]  # the keys of each job's `params`
    report: dict[str, Any]  # the `report` settings
    jobs: list[PlannedJob]
    objective: Objective | None = None  # only a search has one; its jobs are its trials, in order
    notes: list[str] = field(default_factory=list)  # what a reader must know about the plan

    def best(self, folder: Path) -> PlannedJob | None:
        """A search's best trial, if any has a score."""
        if self.objective is None:
            return None
        values = [(self.objective.value(job, folder), job) for job in self.jobs]
        scored = [(value, job) for value, job in values if value is not None]
        choose = min if self.objective.better == "lower" else max
        return choose(scored, key=lambda pair: pair[0])[1] if scored else None


def write_sweep(folder: Path, sweep: Sweep, beside: dict[str, bytes] | None = None) -> None:
    """`beside` holds the files of Hydra's sweeper. A `sweep.json` of the user's is refused."""
    known = {PLAN: checksum((folder / PLAN).read_bytes())} if find_sweep(folder) else {}
    require_free(folder, OWNER, [PLAN], known)
    plan = to_json({"format_version": FORMAT_VERSION} | asdict(sweep))
    write_owned(folder, OWNER, (beside or {}) | {PLAN: plan}, known, needed=[PLAN])


def read_sweep(folder: Path) -> Sweep:
    try:
        plan = json.loads((folder / PLAN).read_bytes())
        if (version := plan.pop("format_version")) > FORMAT_VERSION:
            raise StoreError(f"{folder} has format version {version}: it needs a later gazebench")
        if plan.get("objective"):
            plan["objective"] = Objective(**plan["objective"])
        return Sweep(**plan | {"jobs": [PlannedJob(**job) for job in plan["jobs"]]})
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreError(f"{folder / PLAN} does not open ({error}). Run the sweep's command again.") from None


def find_sweep(folder: Path) -> Sweep | None:
    """None unless the folder holds a plan that opens."""
    try:
        return read_sweep(folder)
    except StoreError:
        return None
