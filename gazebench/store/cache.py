"""Finished work, by key. Processes that want the same work at once wait for one of them to do it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from gazebench.atomic import write_bytes, writing
from gazebench.errors import StoreError
from gazebench.store.bundle import Bundle, read_bundle


@dataclass(frozen=True)
class Cache:
    folder: Path

    def job_folder(self, key: str) -> Path:
        return self.folder / "jobs" / key

    def get(self, kind: str, key: str) -> Bundle | None:
        """None for an entry that is missing or damaged."""
        with suppress(StoreError):
            return read_bundle(self._path(kind, key))
        return None

    def get_or_make(self, kind: str, key: str, make: Callable[[], Bundle], again: bool = False) -> Bundle:
        """With `again` it is made even if it is there."""
        if again or (bundle := self.get(kind, key)) is None:
            with self.lock(key):
                if again or (bundle := self.get(kind, key)) is None:
                    bundle = make()
                    write_bytes(self._path(kind, key), bundle.to_bytes())
        return bundle

    def lock(self, name: str) -> AbstractContextManager[None]:
        return locked(self.folder / "locks" / name)

    def _path(self, kind: str, key: str) -> Path:
        return self.folder / kind / f"{key}.safetensors"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system releases the lock when its holder dies, so a killed job blocks nobody."""
    lock = FileLock(path)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
