"""A dataset's folder: the ids of its files, which of them are excluded, and which were not read."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from gazebench.data.readers.files import file_size, find_files, is_file

MAX_KINDS = 5


def relative(path: Path, root: Path) -> str:
    """A root that is one recording, or lies inside one, leaves only that recording's name."""
    below = path.parts[len(root.parts) :] if path.parts[: len(root.parts)] == root.parts else ()
    name = "/".join(below) or path.name
    return os.fsencode(name).decode(errors="backslashreplace")  # a name that is not text could not be saved


def unpacked(name: str) -> str:
    """What a path through a zip archive becomes when the archive is unpacked into a folder of its name."""
    return re.sub(r"(?<![^/])([^/]+)\.(?:zip|ZIP)(?:/\1)?(?=/|$)", r"\1", name)


def by_id(paths: list[Path], root: Path, stem: Callable[[Path], Path]) -> dict[str, Path]:
    """Files that would share an id keep their whole path as theirs."""
    paths = [path for path in paths if not _also_unpacked(path, root)]
    stems = [unpacked(relative(stem(path), root)) for path in paths]
    uses = Counter(stems)
    return {
        id if uses[id] == 1 else relative(path, root): path for id, path in zip(stems, paths, strict=True)
    }


def _also_unpacked(path: Path, root: Path) -> bool:
    """Whether this is an archive's copy of a file that lies unpacked beside the archive."""
    if ".zip" not in str(path).lower():
        return False
    copy = root / unpacked(relative(path, root))
    return copy != path and copy.is_file() and is_file(path) and file_size(copy) == file_size(path)


def matching(pattern: str, names: dict[str, str]) -> set[str]:
    """The ids that an `exclude` pattern matches by id, by file name in `names`, or by a folder."""
    aliases = {id: _with_folders(id) | _with_folders(name) for id, name in names.items()}
    # An exact name comes first, since names may hold glob characters.
    exact = {id for id in names if pattern.rstrip("/") in aliases[id]}
    return exact or {id for id in names if any(fnmatchcase(alias, pattern) for alias in aliases[id])}


def _with_folders(name: str) -> set[str]:
    return {name, *map(str, PurePosixPath(name).parents[:-1])}


def other_files(root: Path, owned: Iterable[Path]) -> list[Path]:
    """The files under `root` that are none of `owned`, nor in a folder that is."""
    owned = set(owned)
    others = [path for path in find_files(root, ".*") if path not in owned and owned.isdisjoint(path.parents)]
    return [path for path in others if not _also_unpacked(path, root)]


def unread_note(paths: list[Path]) -> list[str]:
    """Counts by kind, and no names: notes are published, and a file's name may be a person's."""
    suffixes = [path.suffix.lower() for path in paths]
    kinds = Counter(suffix if re.fullmatch(r"\.[a-z0-9]{1,7}", suffix) else "other" for suffix in suffixes)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(MAX_KINDS))
    more = ", ..." if len(kinds) > MAX_KINDS else ""
    return [f"{len(paths)} other file(s) in the folder gave no recording ({listed}{more})."] if paths else []
