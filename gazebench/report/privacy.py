"""Keep people's ids, and paths that may hold their names, out of a report."""

import csv
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gazebench.report.jobs import SweepJob
from gazebench.results.folder import CONFIG
from gazebench.results.privacy import WITHHELD, is_private, without_private_argument
from gazebench.results.sweeps import Sweep

MAX_CHARACTERS = 300
ROOT = re.compile(r"root: ['\"]?(.*?)['\"]?$", re.MULTILINE)
# When no job has finished, no id is known, so whatever could be one goes too.
SUSPECTS = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)                   # a quoted value
    | (?<![^\s,;:(=])[^\s,;:()=]*[/\\][^\s,;:()]*          # a path
    | (?<![\w.-])(?=[\w.-]*\d)(?=[\w.-]*[^\W\d])[\w.-]*\w  # letters with digits
    """,
    re.VERBOSE,
)


def without_paths(sweep: Sweep) -> Sweep:
    """Plans of format 1 hold them as they were typed."""
    numbers: dict[tuple[str, str], int] = {}

    def shown(axis: str, value: str) -> str:
        if not is_private(axis, value) or re.fullmatch(r"(value|list) \d+", value):
            return value
        return f"value {numbers.setdefault((axis, value), len(numbers) + 1)}"

    jobs = [
        replace(job, params={axis: shown(axis, job.params[axis]) for axis in job.params})
        for job in sweep.jobs
    ]
    arguments = (without_private_argument(argument) for argument in shlex.split(sweep.command))
    # The folder that follows --config-dir has no key.
    command = shlex.join(WITHHELD if "=" not in text and is_private("", text) else text for text in arguments)
    return replace(sweep, jobs=jobs, command=command)


def known_ids(jobs: Iterable[SweepJob]) -> set[str]:
    """Of recordings and people, with the names of the folders that they lie in."""
    ids: set[str] = set()
    for job in jobs:
        for summary in job.result.datasets.values() if job.result else []:
            ids.update(summary["left_out"])
        with suppress(OSError):
            roots = ROOT.findall((job.folder / CONFIG).read_text(encoding="utf-8"))
            ids.update(part for root in roots for part in (root, *Path(root).parts))
        with suppress(OSError), (job.folder / "recordings.csv").open(encoding="utf-8", newline="") as file:
            ids.update(
                row[key] for row in csv.DictReader(file) for key in ("recording", "participant", "group")
            )
    return ids - {"", "/", "null", "data"}


def without_ids(message: str, ids: set[str], harmless: set[str]) -> str:
    message = SUSPECTS.sub(
        lambda found: found[0] if found[0] in harmless else WITHHELD, message[: 10 * MAX_CHARACTERS]
    )
    for id in sorted((id for id in ids - harmless if id in message), key=lambda id: (-len(id), id)):
        message = re.sub(rf"(?<![^\W_]){re.escape(id)}(?![^\W_])", WITHHELD, message)
    return message if len(message) <= MAX_CHARACTERS else f"{message[:MAX_CHARACTERS]}…"
