"""A report's files on disk, and whether they are up to date."""

import json
from dataclasses import asdict
from pathlib import Path

from gazebench.atomic import write_bytes, writing
from gazebench.report.jobs import Job
from gazebench.results.folder import FIGURES, to_json
from gazebench.results.sweeps import Sweep
from gazebench.store.keys import checksum, code_digest, digest

PAGE, STAMP = "report.html", ".report.json"
DRAWN = [f"{FIGURES}/*.pdf", "tables/*.tex"]
REPORT_CODE = ("report/*.*", "evaluation/bootstrap.py", "store/*.py", "tokenizers/*.py")


def inputs_key(sweep: Sweep, jobs: list[Job]) -> str:
    return digest(code_digest(*REPORT_CODE), asdict(sweep), [(job.content, job.failure) for job in jobs])


def are_current(folder: Path, key: str) -> bool:
    try:
        stamp = json.loads((folder / STAMP).read_bytes())
        names = {PAGE, *stamp["checksums"], *_present(folder, DRAWN)}
        return stamp == {"key": key, "checksums": {n: checksum((folder / n).read_bytes()) for n in names}}
    except (OSError, ValueError, KeyError, TypeError):
        return False


def replace_all(folder: Path, key: str, files: dict[str, bytes]) -> None:
    """The page goes last, so a new page means that everything beside it is new."""
    stamp = {"key": key, "checksums": {name: checksum(content) for name, content in files.items()}}
    others = {name: content for name, content in files.items() if name != PAGE}
    write_files(folder, others | {STAMP: to_json(stamp)}, stale=DRAWN)
    write_bytes(folder / PAGE, files[PAGE])


def write_files(folder: Path, files: dict[str, bytes], stale: list[str]) -> None:
    """Also remove whatever else matches a `stale` pattern."""
    for name, content in files.items():
        write_bytes(folder / name, content)
    with writing(folder):
        for name in _present(folder, stale) - set(files):
            (folder / name).unlink(missing_ok=True)


def _present(folder: Path, patterns: list[str]) -> set[str]:
    return {path.relative_to(folder).as_posix() for pattern in patterns for path in folder.glob(pattern)}
