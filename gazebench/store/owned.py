"""Writing into a folder that may be the user's. Only what gazebench wrote is ever replaced or removed.

A ledger in the folder lists each such file with its checksums. A file that the user has since changed
no longer matches, and is theirs.
"""

import json
import re
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gazebench.atomic import write_bytes, write_durably, writing
from gazebench.errors import StoreError
from gazebench.store.keys import checksum

Ledger = dict[str, list[str]]  # a file's name in the folder, to the contents that gazebench gave it


def write_owned(
    folder: Path,
    owner: str,
    files: Mapping[str, bytes],
    known: Mapping[str, str] | None = None,
    needed: Collection[str] = (),
) -> dict[str, str]:
    """Make `files` the whole of what `owner`, such as "report", has in the folder. They appear in order.

    Where a file of the user's has one of the names, ours goes beside it, as `NAME.new.SUFFIX`. The result
    maps those names to the ones used. If it is `needed`, theirs moves to `NAME.changed.SUFFIX` instead.
    `known` has the checksums of more files that are the owner's.
    """
    ledger = _read(folder, owner, known)
    free = {
        name: _free_name(folder, name, content, ledger, "changed" if name in needed else "new")
        for name, content in files.items()
    }
    names = free | {name: name for name in needed}
    new = {names[name]: [checksum(content)] for name, content in files.items()}
    staged = {name: folder / f".{uuid.uuid4().hex}.partial" for name in files}
    try:
        # Everything is on disk before anything is replaced, so a full disk costs no earlier result.
        for name, content in files.items():
            with writing(folder / name):
                write_durably(staged[name], content)
        # Both contents count as ours until the last file is in place, in case this is interrupted.
        _write(folder, owner, {name: ledger.get(name, []) + new.get(name, []) for name in ledger | new})
        with writing(folder):
            for name in files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                if free[name] != names[name]:
                    (folder / name).replace(folder / free[name])
                staged[name].replace(folder / names[name])
            for name in ledger.keys() - new.keys():
                if _matches(folder / name, ledger[name]):
                    (folder / name).unlink()
    finally:
        for path in staged.values():
            with suppress(OSError):
                path.unlink()
    _write(folder, owner, new)
    return {name: used for name, used in names.items() if used != name}


def owned_files(folder: Path, owner: str) -> list[str]:
    """The owner's files that are there and unchanged."""
    return [name for name, sums in _read(folder, owner).items() if _matches(folder / name, sums)]


def require_free(
    folder: Path, owner: str, names: Iterable[str], known: Mapping[str, str] | None = None
) -> None:
    """Refuse, before any work, a folder in which a file that gazebench never wrote has one of `names`."""
    ours = _read(folder, owner, known)
    if taken := [name for name in names if name not in ours and (folder / name).exists()]:
        raise StoreError(
            f"{folder / taken[0]} was not written by gazebench, which needs that name. "
            "Move it, or choose another folder."
        )


def _matches(path: Path, checksums: list[str]) -> bool:
    return path.is_file() and checksum(path.read_bytes()) in checksums


def _free_name(folder: Path, name: str, content: bytes, ledger: Ledger, mark: str) -> str:
    while (folder / name).exists() and not _matches(
        folder / name, [*ledger.get(name, []), checksum(content)]
    ):
        name = Path(name).with_stem(f"{Path(name).stem}.{mark}").as_posix()
    return name


def _read(folder: Path, owner: str, known: Mapping[str, str] | None = None) -> Ledger:
    try:
        ledger = json.loads((folder / f".gazebench-{owner}.json").read_bytes())
    except OSError, ValueError:
        ledger = {}
    for name, content in (known or {}).items():
        ledger.setdefault(name, []).append(content)
    return {name: sums for name, sums in ledger.items() if not re.search(r"^/|\.\.", name)}


def _write(folder: Path, owner: str, ledger: Ledger) -> None:
    write_bytes(folder / f".gazebench-{owner}.json", json.dumps(ledger).encode())
