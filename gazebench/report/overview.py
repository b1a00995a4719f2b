"""What was run, on which data, and what went wrong."""

import re
from typing import Any

import polars as pl

from gazebench.report.jobs import SweepJob
from gazebench.report.privacy import known_ids, without_ids
from gazebench.report.study import Condition, Study
from gazebench.report.table import Table
from gazebench.report.words import grouped, listed, merged, span, unique
from gazebench.store.tables import to_csv

METRIC_NAME = re.compile(r"^[a-z]+/[a-z0-9_]+(?= came out)")  # in a failure, it is no path


def results_csv(study: Study) -> bytes:
    # Under direction=reverse, say, the `target` that was typed is not the dataset that was scored.
    renamed = {
        axis: f"swept.{axis}"
        for job in study.jobs
        for axis, value in job.params.items()
        if str(job.about.get(axis, value)) != value
    }
    rows = [
        {renamed.get(axis, axis): value for axis, value in job.params.items()}
        | {key: value for key, value in job.about.items() if not isinstance(value, list | dict)}
        | {"status": job.status, "flags": job.result and (" ".join(job.result.flags) or None)}
        | (job.result.metrics if job.result else {})
        for job in study.jobs
    ]
    return to_csv(pl.DataFrame(rows, infer_schema_length=None))


def _by_cause(
    name: str, title: str, caption: str, header: list[str], causes: list[tuple[tuple[str, ...], Condition]]
) -> Table:
    """A row for each cause, with where it arose. `causes` has an item for each job that had one."""
    rows = [
        [*cause, listed(own.setting for _, own in same), listed(own.pair for _, own in same), str(len(same))]
        for cause, same in grouped(causes, lambda item: item[0]).items()
    ]
    return Table(name, title, caption, [*header, "Settings", "Transfers", "Jobs"], sorted(rows), names=1)


def holes_table(study: Study) -> Table:
    ids = known_ids(study.jobs) if any(job.failure for job in study.jobs) else set()

    def cause(job: SweepJob) -> tuple[str, ...]:
        line = (job.failure or "").strip().partition("\n")[0]
        names = {*(job.about[key] for key in ("source", "target", "tokenizer")), *METRIC_NAME.findall(line)}
        return (f"Failed: {without_ids(line, ids, {*names, *study.declared})}" if line else "Not finished.",)

    causes = [(cause(job), own) for own in study.conditions for job in own.jobs if not job.result]
    caption = "Run the same command again to retry them. A failed job's error.txt has the whole message."
    return _by_cause("holes", "Jobs without a result", caption, ["Cause"], causes)


def flags_table(study: Study) -> Table:
    causes: list[tuple[tuple[str, ...], Condition]] = []
    for same in grouped(study.conditions, lambda condition: condition.pair).values():
        raised = [(flag, own) for own in same for result in own.results for flag in result.flags.items()]
        texts = merged(text for (_, text), _ in raised)
        causes += [((name, texts[text]), own) for (name, text), own in raised]
    return _by_cause("flags", "Flags", "Conditions under which numbers mislead.", ["Flag", "Meaning"], causes)


def datasets_table(study: Study) -> Table:
    used = [(result.about[role], own) for result in study.results for role, own in result.datasets.items()]
    rows = []
    for (name, unit), found in grouped(used, lambda use: (use[0], use[1]["unit"])).items():
        sizes = zip(*(_sizes(summary) for _, summary in found), strict=True)
        notes = unique(note for _, summary in found for note in summary["notes"])
        rows.append([name, unit, *map(span, sizes), " ".join(notes)])
    header = [
        "Dataset",
        "Split by",
        "In all",
        "Train",
        "Validation",
        "Test",
        "Recordings",
        "Left out",
        "Notes",
    ]
    caption = "Train, validation and test count the people, or recordings, of one fold."
    return Table("datasets", "Datasets", caption, header, rows, names=1)


def _sizes(summary: dict[str, Any]) -> list[int]:
    sides = summary["sides"].values()
    recordings = sum(side["recordings"] for side in sides)
    return [summary["people"], *(side["groups"] for side in sides), recordings, len(summary["left_out"])]
