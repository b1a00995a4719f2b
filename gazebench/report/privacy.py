"""Keep participant and recording ids out of the messages that a report quotes."""

import csv
import re
from collections.abc import Iterable
from contextlib import suppress

from gazebench.report.jobs import Job

HIDDEN = "(withheld)"
MAX_CHARACTERS = 300
# When no job has finished, no id is known, so whatever could be one goes too.
SUSPECTS = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)          # a quoted value
    | (?<![^\s,;:(=])(?!(?:ind|ood|regret|order|forecast|tokenizer)/)[^\s,;:()=]*[/\\][^\s,;:()]*  # a path
    | (?<![\w.-])(?=[\w.-]*\d)(?=[\w.-]*[^\W\d])[\w.-]*\w  # letters with digits
    """,
    re.VERBOSE,
)


def known_ids(jobs: Iterable[Job]) -> set[str]:
    ids: set[str] = set()
    for job in jobs:
        if job.result:
            ids.update(one for summary in job.result.datasets.values() for one in summary["left_out"])
            with (
                suppress(OSError),
                (job.folder / "recordings.csv").open(encoding="utf-8", newline="") as file,
            ):
                ids.update(
                    row[key] for row in csv.DictReader(file) for key in ("recording", "participant", "group")
                )
    return ids - {""}


def without_ids(message: str, ids: set[str], job: Job) -> str:
    message = message[: 10 * MAX_CHARACTERS]
    names = {job.about[key] for key in ("source", "target", "tokenizer")}
    for one in sorted((one for one in ids - names if one in message), key=lambda one: (-len(one), one)):
        message = re.sub(rf"(?<![^\W_]){re.escape(one)}(?![^\W_])", HIDDEN, message)
    message = SUSPECTS.sub(lambda found: found[0] if found[0] in names else HIDDEN, message)
    return message[:MAX_CHARACTERS] + "…" * (len(message) > MAX_CHARACTERS)
