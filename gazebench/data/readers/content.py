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
    their damage. Both patterns are regular expressions.
    """
    named, marked = re.compile(own_name, re.IGNORECASE), re.compile(marker, re.IGNORECASE)

    def belongs(path: Path) -> bool:
        if named.fullmatch(path.name):
            return True
        if path.suffix.lower() == ".xlsx":
            return Sheet.fits(path, *layouts) if layouts else False
        try:
            start = head(path)
        except (DataError, OSError):
            return True
        if b"\0" in start:  # as in UTF-16 text, which reading refuses by name
            return bool(marked.search(start.replace(b"\0", b"")))
        return bool(marked.search(start)) and (not layouts or Sheet.fits(path, *layouts))

    return list(filter(belongs, find_files(root, NOT_MEDIA)))


def folder_name(folder: Path) -> str:
    """The same whether or not the folder is still a zip archive."""
    return folder.name.removesuffix(".zip")
