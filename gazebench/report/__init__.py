"""Result files to tables, figures and one HTML page. Plotting is imported only when something is drawn."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from gazebench.report.jobs import load_jobs
from gazebench.report.privacy import without_paths
from gazebench.report.words import HEALTH_PAGE, PAGE
from gazebench.results.folder import MANIFEST, read_result, to_json
from gazebench.results.sweeps import read_sweep
from gazebench.store.keys import PACKAGE, checksum, digest
from gazebench.store.owned import owned_files, write_owned
lazy from gazebench.report import health_page, single_run
lazy from gazebench.report.page import render
lazy from gazebench.report.study import Study

__all__ = ["HEALTH_PAGE", "Report", "draw_run", "write_report"]
STAMP = ".report.json"
REPORT_OWNER, FIGURES_OWNER = "report", "figures"
HEALTH_OWNER = "health"  # its page has an owner of its own, and is never uploaded


class Report(NamedTuple):
    page: Path
    summary: dict[str, Any]  # what the terminal prints
    beside: dict[str, str]  # the names that files of the user's have, to the ones used instead


def write_report(folder: Path, reuse: bool = False) -> Report:
    """Write a sweep's `results.csv`, `figures/`, `tables/` and `report.html`.

    With `reuse`, whole outputs that were made from the same jobs by the same code are left as they are.
    """
    sweep = without_paths(read_sweep(folder))
    jobs = load_jobs(folder, sweep)
    contents = [checksum((job.folder / MANIFEST).read_bytes()) if job.result else job.failure for job in jobs]
    code = [path for path in sorted(PACKAGE.rglob("*")) if path.suffix in (".py", ".jinja", ".yaml")]
    key = digest([checksum(path.read_bytes()) for path in code], asdict(sweep), contents)
    try:
        stamp = json.loads((folder / STAMP).read_bytes())
    except OSError, ValueError:
        stamp = {}
    if reuse and stamp.get("key") == key and {*stamp["files"]} <= {*owned_files(folder, REPORT_OWNER)}:
        return Report(folder / PAGE, stamp["summary"], {})

    files, summary = render(Study(sweep, jobs))
    # A report of format 1 listed its files in the stamp.
    known = (
        stamp["checksums"] | {STAMP: checksum((folder / STAMP).read_bytes())} if "checksums" in stamp else {}
    )
    new_stamp = to_json({"key": key, "files": list(files), "summary": summary})
    beside = write_owned(folder, REPORT_OWNER, files | {STAMP: new_stamp}, known)
    return Report(folder / beside.get(PAGE, PAGE), summary, beside)


def draw_run(folder: Path) -> dict[str, str]:
    """Write a run's `figures/*.png` and health page. Returns those that went beside a file of the user's."""
    result = read_result(folder)
    beside = write_owned(folder, FIGURES_OWNER, single_run.render(result))
    return beside | write_owned(folder, HEALTH_OWNER, health_page.render(result))
