"""What was run, on which data, and what went wrong."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from gazebench.report.jobs import Job
from gazebench.report.privacy import known_ids, without_ids
from gazebench.report.study import Cell, Study, grouped
from gazebench.report.table import Entry, Table
from gazebench.store.tables import to_csv

NUMBER = re.compile(r"(?<![\w.-])(\d+(?:\.\d+)?)(?![\w-])")
ROLE = re.compile("^(source|target)_(?!undertrained)")  # the message names the dataset
LISTED = 6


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
        | job.about
        | {"status": job.status, "flags": job.result and (" ".join(job.result.flags) or None)}
        | (job.result.metrics if job.result else {})
        for job in study.jobs
    ]
    return to_csv(pl.DataFrame(rows, infer_schema_length=None))


def _span(values: list[str]) -> str:
    low, high = min(values, key=float), max(values, key=float)
    return low if low == high else f"{low} to {high}"


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return "; ".join(names[:LISTED]) + f"; and {len(names) - LISTED} more" * (len(names) > LISTED)


def _placed(study: Study) -> list[tuple[Cell, Job]]:
    return [(cell, job) for cell in study.cells for job in cell.jobs]


def _where(found: list[tuple[Cell, Job]]) -> list[str]:
    return [_listed([c.setting for c, _ in found]), _listed([c.pair for c, _ in found]), str(len(found))]


def holes_table(study: Study) -> Table:
    caption = "Run the same command again to retry them. A failed job's error.txt has the whole message."
    table = Table("holes", "Jobs without a result", caption, ["Cause", "Settings", "Transfers", "Jobs"], 3)
    holes = [(cell, job) for cell, job in _placed(study) if not job.result]
    ids = known_ids(study.jobs) if any(job.failure for _, job in holes) else set()

    def cause(job: Job) -> str:
        if job.failure is None:
            return "Not finished."
        return "Failed: " + without_ids(job.failure.strip().partition("\n")[0], ids, job)

    for text, found in grouped(holes, lambda hole: cause(hole[1])).items():
        table.add([text, *_where(found)])
    return table


def flags_table(study: Study) -> Table:
    header = ["Flag", "Meaning", "Settings", "Transfers", "Jobs"]
    table = Table("flags", "Flags", "Conditions under which the numbers mislead.", header, labels=4)
    # Messages that differ only in their numbers become one, with ranges.
    alike: dict[tuple[str, ...], list[tuple[Cell, Job, list[str]]]] = {}
    for cell, job in _placed(study):
        for name, text in (job.result.flags if job.result else {}).items():
            parts = NUMBER.split(text)
            key = (ROLE.sub("", name), cell.pair * (name == "rates_differ"), *parts[::2])
            alike.setdefault(key, []).append((cell, job, parts))
    for key in sorted(alike):
        pieces = zip(*(parts for _, _, parts in alike[key]), strict=True)
        text = "".join(_span(list(piece)) if index % 2 else piece[0] for index, piece in enumerate(pieces))
        table.add([key[0], text, *_where(list(dict.fromkeys(found[:2] for found in alike[key])))])
    return table


def _datasets(study: Study) -> Iterator[tuple[tuple[str, str], Job, dict[str, Any]]]:
    for job in study.jobs:
        for role, summary in (job.result.datasets if job.result else {}).items():
            yield (job.about[role], summary["unit"]), job, summary


def datasets_table(study: Study) -> Table:
    header = ["Dataset", "Split by", "Train groups", "Validation groups", "Test groups", "Recordings"]
    caption = "A group is the unit of the split. Sizes are those of one fold."
    table = Table("datasets", "Datasets", caption, [*header, "Left out"])
    for (name, unit), found in grouped(_datasets(study), lambda one: one[0]).items():
        sizes = [
            [side["groups"] for side in summary["sides"].values()]
            + [sum(side["recordings"] for side in summary["sides"].values()), len(summary["left_out"])]
            for _, _, summary in found
        ]
        notes = tuple(dict.fromkeys(note for _, _, summary in found for note in summary["notes"]))
        table.add([Entry(name, notes), unit, *(_span(list(map(str, c))) for c in zip(*sizes, strict=True))])
    return table
