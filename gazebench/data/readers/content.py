"""Knowing a vendor's file by its content, since people rename files."""

import re
from collections.abc import Sequence
from pathlib import Path

from gazebench.data.readers.files import find_files, open_bytes
from gazebench.data.readers.sheet import Sheet
from gazebench.errors import DataError

HEAD_BYTES = 2**14
# Not worth opening. A download can hold many thousands of these.
NOT_MEDIA = r"(?!.*\.(avi|bin|html|ipynb|jpe?g|md|mov|mp4|np[yz]|pdf|pldata|png|py|raw|time|vrs|wav)$).*"


def head(path: Path) -> bytes:
    with open_bytes(path) as stream:
        return stream.read(HEAD_BYTES)


def find_by_content(root: Path, own_name: str, marker: bytes, *layouts: Sequence[str]) -> list[Path]:
    """The files that have `marker` near their start and, if there are `layouts`, the header of one.

    Files with the vendor's `own_name` and files that cannot be opened count too, so that reading them names
    their damage. With nothing better, so do those with the marker alone, for the column they lack.
    Both patterns are regular expressions.
    """
    named, marked = re.compile(own_name, re.IGNORECASE), re.compile(marker, re.IGNORECASE)
    found: list[Path] = []
    alike: list[Path] = []
    for path in find_files(root, NOT_MEDIA):
        if named.fullmatch(path.name):
            found.append(path)
        elif path.suffix.lower() == ".xlsx":
            if layouts and Sheet.fits(path, *layouts):
                found.append(path)
        elif (start := _head_if_whole(path)) is None:
            found.append(path)
        elif marked.search(start.replace(b"\0", b"")):  # UTF-16 text has these, and reading it says so
            fits = not layouts or b"\0" in start or Sheet.fits(path, *layouts)
            (found if fits else alike).append(path)
    return found or alike


def mentions(path: Path, text: bytes) -> bool:
    """Whether `text` is near the file's start. A file that cannot be opened has none."""
    return text in (_head_if_whole(path) or b"")


def _head_if_whole(path: Path) -> bytes | None:
    try:
        return head(path)
    except DataError, OSError:
        return None


def folder_name(folder: Path) -> str:
    """The same whether or not the folder is still a zip archive."""
    return folder.name.removesuffix(".zip")
