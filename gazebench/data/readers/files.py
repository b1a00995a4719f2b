"""Finding and opening files, within a limit on their size."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from gazebench.errors import DataError

MAX_FILE_BYTES = 2 * 2**30
MAX_SIDECAR_BYTES = 16 * 2**20
BLOCK_BYTES = 8 * 2**20
MAX_GZIP_RATIO = 1032  # the most that deflate can shrink anything


def find_files(root: Path, pattern: str) -> list[Path]:
    """Files at or under `root` whose whole name matches `pattern` in any case, except hidden ones."""
    matches = re.compile(pattern, re.IGNORECASE).fullmatch
    if root.is_file():
        return [root] if matches(root.name) else []

    def refuse(error: OSError) -> None:
        raise error

    found, seen = [], set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # links can form a loop
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith(".") and name != "lost+found"
        )
        found += [Path(folder, name) for name in names if matches(name) and not name.startswith(".")]
    return sorted(found)


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedIOBase]:
    """The file's content, unpacked if its name ends in .gz."""
    try:
        with gzip.open(path) if _is_packed(path) else path.open("rb") as stream:
            yield stream
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise DataError("the gzip data is damaged or cut short") from None


def read_blocks(path: Path, start: int = 0) -> Iterator[bytes]:
    """Whole lines from byte `start` on, a few megabytes at a time so that long files need little memory."""
    _check_size(path)
    with open_bytes(path) as stream:
        stream.seek(start)
        while block := stream.read(BLOCK_BYTES):
            rest = stream.readline(BLOCK_BYTES)
            if len(rest) == BLOCK_BYTES:
                raise DataError(f"a line is longer than {BLOCK_BYTES // 2**20} MiB")
            yield block + rest


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if _is_packed(path) and size <= MAX_FILE_BYTES < size * MAX_GZIP_RATIO:
        size = 0  # the size that gzip records wraps at 4 GiB, so count
        with open_bytes(path) as stream:
            while size <= MAX_FILE_BYTES and (block := stream.read(2**18)):
                size += len(block)
    if size > MAX_FILE_BYTES:
        raise DataError(
            f"it holds more than the limit of {MAX_FILE_BYTES // 2**30} GiB. Split the recording."
        )


def read_sidecar(path: Path) -> dict[str, Any]:
    """A small JSON object, empty if the file is absent. Errors quote none of it, since it holds names."""
    if not path.is_file():
        return {}
    if path.stat().st_size > MAX_SIDECAR_BYTES:
        raise DataError(f"{path.name} is larger than the limit of {MAX_SIDECAR_BYTES // 2**20} MiB")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise DataError(f"{path.name} is damaged: it is not a JSON object")
    return content
