"""A table that describes all the recordings of a dataset, and is read once for them."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any

from gazebench.data.readers.sheet import sidecar_errors


def read_once[Parsed](parse: Callable[..., Parsed], table: Path, *arguments: Hashable) -> Parsed:
    """`parse(table, *arguments)`, kept until the file, or the archive that holds it, changes."""
    stat = next(path for path in (table, *table.parents) if path.is_file()).stat()
    return _parsed(parse, table, (stat.st_mtime_ns, stat.st_size), arguments)


@lru_cache(maxsize=4)
def _parsed(parse: Callable[..., Any], table: Path, version: object, arguments: tuple[Hashable, ...]) -> Any:
    with sidecar_errors(table):
        return parse(table, *arguments)
