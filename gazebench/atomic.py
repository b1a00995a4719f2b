"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gazebench.errors import StoreError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain a failure to write `path`, such as a full disk or a read-only folder."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror or error}") from None


def write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # network disks report being full only here


def write_bytes(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    with writing(path):
        try:
            write_durably(partial, content)
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
