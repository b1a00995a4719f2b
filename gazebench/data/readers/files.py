"""Finding and opening files. One in a zip archive has a path through it: `study.zip/p01/gaze.csv`."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo, is_zipfile

from gazebench.errors import DataError

HIDDEN = re.compile(r"\.|~\$|__MACOSX$|lost\+found$")
MAX_FILE_BYTES, MAX_SIDECAR_BYTES, BLOCK_BYTES = 2 * 2**30, 16 * 2**20, 8 * 2**20
MAX_GZIP_RATIO = 1032  # the most that deflate can shrink anything


def find_files(root: Path, pattern: str) -> list[Path]:
    """Files at or under `root` whose whole name matches `pattern` in any case, except hidden ones.

    A damaged archive always matches, so that reading it fails instead of its recordings going missing.
    """
    matches = re.compile(pattern, re.IGNORECASE).fullmatch
    return sorted(path for path in _walk(root, set()) if matches(path.name) or _is_archive(path))


def _walk(path: Path, seen: set[str]) -> Iterator[Path]:
    if path.is_dir():
        if (real := os.path.realpath(path)) not in seen:  # links can form a loop
            seen.add(real)
            for child in sorted((child for child in path.iterdir() if not HIDDEN.match(child.name)), key=str):
                yield from _walk(child, seen)
    elif os.path.lexists(path) and not (_is_archive(path) and is_zipfile(path)):
        yield path
    else:
        yield from (member for member in _archive(path)[1] if member.is_relative_to(path))


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _archive(path: Path) -> tuple[Any, dict[Path, ZipInfo]]:
    """The archive that `path` runs through, if any, and its files."""
    archive = next(filter(_is_archive, [path, *path.parents]), None) if ".zip" in str(path).lower() else None
    return _open_archive(archive, (archive.stat().st_ctime_ns, os.getpid())) if archive else (None, {})


@lru_cache(maxsize=16)
def _open_archive(path: Path, version: object) -> tuple[ZipFile, dict[Path, ZipInfo]]:
    try:
        archive = ZipFile(path)
    except BadZipFile, NotImplementedError:
        raise DataError(f"the archive {path.name} is damaged or cut short") from None
    parts = {info: re.split(r"[/\\]", info.filename) for info in archive.infolist() if not info.is_dir()}
    visible = [info for info in parts if not any(HIDDEN.match(part) for part in parts[info] if part != ".")]
    return archive, {path.joinpath(*parts[info]): info for info in visible}


def is_file(path: Path) -> bool:
    return path.is_file() or path in _archive(path)[1]


def file_size(path: Path) -> int:
    member = None if path.is_file() else _archive(path)[1].get(path)
    return member.file_size if member else path.stat().st_size


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The file's content as a stream, unpacked if it is gzip."""
    archive, members = _archive(path)
    try:
        with archive.open(members[path]) if path in members else path.open("rb") as stream:
            packed = stream.peek(2).startswith(b"\x1f\x8b") or path.suffix.lower() == ".gz"
            yield gzip.GzipFile(fileobj=stream) if packed else stream
    except gzip.BadGzipFile, BadZipFile, EOFError, zlib.error:
        raise DataError("the zip or gzip data is damaged or cut short") from None
    except RuntimeError:  # how zipfile refuses a password or an unknown compression
        raise DataError("its archive needs a password or is packed in an unusual way. Unpack it.") from None


def check_size(path: Path) -> None:
    size = file_size(path)
    if size <= MAX_FILE_BYTES < size * MAX_GZIP_RATIO:
        with open_bytes(path) as stream:  # the size that gzip records wraps at 4 GiB, so count
            size = stream.seek(MAX_FILE_BYTES + 1) if isinstance(stream, gzip.GzipFile) else size
    if size > MAX_FILE_BYTES:
        raise DataError(f"it holds more than the limit of {MAX_FILE_BYTES // 2**30} GiB. Split it.")


def read_whole(path: Path) -> bytes:
    check_size(path)
    with open_bytes(path) as stream:
        return stream.read()


def read_blocks(path: Path, start: int = 0) -> Iterator[bytes]:
    """Whole lines from byte `start` on, a few megabytes at a time so that long files need little memory."""
    check_size(path)
    with open_bytes(path) as stream:
        stream.seek(start)
        while block := stream.read(BLOCK_BYTES):
            rest = stream.readline(BLOCK_BYTES)
            if len(rest) >= BLOCK_BYTES:
                raise DataError(f"a line is longer than {BLOCK_BYTES // 2**20} MiB")
            yield block + rest


def read_sidecar(path: Path) -> dict[str, Any]:
    """A small JSON object, empty if the file is absent. Errors quote none of it, since it holds names."""
    if not is_file(path):
        return {}
    with open_bytes(path) as stream:
        text = stream.read(MAX_SIDECAR_BYTES + 1)
    if len(text) > MAX_SIDECAR_BYTES:
        raise DataError(f"{path.name} is larger than the limit of {MAX_SIDECAR_BYTES // 2**20} MiB")
    try:
        content = json.loads(text)
    except ValueError, RecursionError:
        content = None
    if not isinstance(content, dict):
        raise DataError(f"{path.name} is damaged: it is not a JSON object")
    return content
