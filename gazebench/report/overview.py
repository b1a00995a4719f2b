"""What was run, on which data, and what went wrong."""

import re
from typing import Any

import polars as pl

from gazebench.report.cautions import listed, merged, span, wording
from gazebench.report.jobs import SweepJob
from gazebench.report.privacy import known_ids, without_ids
from gazebench.report.study import Condition, Study, grouped, unique
from gazebench.report.table import Noted, Table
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


def _where(found: list[tuple[Condition, SweepJob]]) -> list[str]:
    conditions = [condition for condition, _ in found]
    return [listed(c.setting for c in conditions), listed(c.pair for c in conditions), str(len(set(found)))]


def holes_table(study: Study) -> Table:
    caption = "Run the same command again to retry them. A failed job's error.txt has the whole message."
    table = Table("holes", "Jobs without a result", caption, ["Cause", "Settings", "Transfers", "Jobs"], 3, 1)
    holes = [(condition, job) for condition in study.conditions for job in condition.jobs if not job.result]
    ids = known_ids(study.jobs) if any(job.failure for _, job in holes) else set()

    def cause(job: SweepJob) -> str:
        if job.failure is None:
            return "Not finished."
        line = job.failure.strip().partition("\n")[0]
        names = {job.about[key] for key in ("source", "target", "tokenizer")}
        return "Failed: " + without_ids(line, ids, {*names, *study.declared, *METRIC_NAME.findall(line)})

    for text, found in grouped(holes, lambda hole: cause(hole[1])).items():
        table.add([text, *_where(found)])
    return table


def flags_table(study: Study) -> Table:
    header = ["Flag", "Meaning", "Settings", "Transfers", "Jobs"]
    table = Table("flags", "Flags", "Conditions under which the numbers mislead.", header, 4, 1)
    raised = [
        (re.sub("^(source|target)_(?!undertrained)", "", name), text, (condition, job))  # the text names it
        for condition in study.conditions
        for job in condition.jobs
        for name, text in (job.result.flags if job.result else {}).items()
    ]
    rows: dict[tuple[str, ...], list[tuple[Condition, SweepJob]]] = {}
    for (name, *_), alike in grouped(raised, lambda flag: (flag[0], flag[2][0].pair, wording(flag[1]))).items():
        rows.setdefault((name, *merged(text for _, text, _ in alike)), []).extend(flag[2] for flag in alike)
    for flag in sorted(rows):
        table.add([*flag, *_where(rows[flag])])
    return table


def datasets_table(study: Study) -> Table:
    header = ["Dataset", "Split by", "In all", "Train", "Validation", "Test", "Recordings", "Left out"]
    caption = "Train, validation and test count the people, or recordings, of one fold."
    table = Table("datasets", "Datasets", caption, header, names=1)
    used = [
        (result.about[role], summary) for result in study.results for role, summary in result.datasets.items()
    ]
    for (name, unit), found in grouped(used, lambda use: (use[0], use[1]["unit"])).items():
        sizes = [_sizes(summary) for _, summary in found]
        notes = unique(note for _, summary in found for note in summary["notes"])
        table.add([Noted(name, notes), unit, *map(span, zip(*sizes, strict=True))])
    return table


def _sizes(summary: dict[str, Any]) -> list[int]:
    groups, recordings = (
        [side[key] for side in summary["sides"].values()] for key in ("groups", "recordings")
    )
    return [summary["people"], *groups, sum(recordings), len(summary["left_out"])]
