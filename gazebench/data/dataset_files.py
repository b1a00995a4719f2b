"""Finding and reading a dataset's files, with a message for each way in which that fails."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from gazebench.data import folder
from gazebench.data.reader import Reader
from gazebench.data.readers.files import file_size, is_file
from gazebench.data.recording import Recording
from gazebench.data.repeats import without_repeats
from gazebench.data.screening import Unusable, screen
from gazebench.errors import ConfigError, DataError, MissingDataset
from gazebench.settings import suggest

# Each thread holds one file's columns in memory, so large files are read one at a time.
MAX_THREADS, LARGE_FILE_BYTES = 4, 64 * 2**20
MAX_LISTED = 3


@dataclass(frozen=True)
class DatasetFiles:
    """Fields without a comment are the dataset's settings."""

    where: str  # the name that the user knows those settings by
    name: str
    reader: Reader
    root: Path
    exclude: tuple[str, ...]
    access: str
    drop_repeats: bool
    tracker_hz: float | None
    spans_table: Path | None  # lies among the files, but is no recording
    published: bool
    other_format: Callable[[], str]  # advice if another reader knows the folder

    @cached_property
    def files(self) -> dict[str, Path]:
        """The reader's files by id."""
        root, table = self.root, self.spans_table
        try:
            exists = root.exists()
            paths = [path for path in self.reader.find(root) if path != table] if exists else []
        except OSError as error:
            raise DataError(f"{self.where}.root: cannot search {error.filename}: {error.strerror}") from None
        if not paths:
            problem = "holds none of its files" if exists else "does not exist"
            lines = [
                f"{self.where}={self.name} was not found: {root} {problem}.",
                self.other_format() if exists else "",
                self.access.strip(),
                f"If the files are elsewhere, add {self.where}.root=FOLDER.",
                "To try simulated data, which needs no download: python -m gazebench",
            ]
            raise MissingDataset("\n".join(filter(None, lines)))
        return folder.by_id(paths, root, self.reader.stem)

    def included_ids(self) -> list[str]:
        names = self._names()
        # A pattern that goes on past a file's name may match a recording in it, which shows only on reading.
        later = [pattern for pattern in self.exclude if _goes_past_a_file(pattern, names)]
        return included(self.exclude, names, self.where, later)

    def read(self) -> tuple[dict[str, Recording], dict[str, str], set[str]]:
        """The recordings by id, why others are left out, and all ids, the excluded ones too."""
        files, wanted = self.files, self.included_ids()
        large = any(is_file(files[id]) and file_size(files[id]) > LARGE_FILE_BYTES for id in wanted)
        names = self._names()
        results: dict[str, Recording | DataError | None] = {}
        paths: dict[str, Path] = {}
        with ThreadPoolExecutor(1 if large else min(MAX_THREADS, os.cpu_count() or 1)) as pool:
            read = pool.map(self._read_file, wanted, [files[id] for id in wanted])
            for file_id, parts in zip(wanted, read, strict=True):
                if clash := parts.keys() & (results.keys() | files.keys() - {file_id}):
                    raise DataError(
                        f"{self.where}={self.name}: two recordings have the id {min(clash)!r}. Rename a file."
                    )
                results |= parts
                paths |= dict.fromkeys(parts, files[file_id])
                names |= dict.fromkeys(parts, names[file_id])
        included(self.exclude, names, self.where)  # now that every id is known, each pattern must match one
        left_out = {id: str(result) for id, result in results.items() if isinstance(result, Unusable)}
        errors = {id: str(result) for id, result in results.items() if isinstance(result, DataError)}
        if failed := {id: cause for id, cause in errors.items() if id not in left_out}:
            raise DataError(self._unreadable(failed, paths))
        found = {id: result for id, result in results.items() if isinstance(result, Recording)}
        return found, left_out, set(names)

    def _names(self) -> dict[str, str]:
        return {id: folder.relative(path, self.root) for id, path in self.files.items()}

    def _read_file(self, file_id: str, path: Path) -> dict[str, Recording | DataError | None]:
        """By id, each recording in the file, or what is wrong with it, or None if it is excluded."""
        parts = _attempt(partial(self.reader.parts, path), path)
        if isinstance(parts, DataError):
            return {file_id: parts}
        makers = {f"{file_id}/{name}" if name else file_id: make for name, make in parts.items()}
        inner = {id: id for id in makers if id != file_id}
        excluded = {id for pattern in self.exclude for id in folder.matching(pattern, inner)}

        def make(id: str) -> Recording:
            recording = screen(replace(makers[id](), id=id))
            if len(makers) > 1 and not (recording.participant or recording.group):
                recording = replace(recording, group=file_id)  # trials in one file are likely one person's
            return without_repeats(recording, self.tracker_hz) if self.drop_repeats else recording

        return {id: None if id in excluded else _attempt(partial(make, id), path) for id in makers}

    def unread_note(self) -> list[str]:
        root, files = self.root, self.files
        owned = [*files.values(), *map(self.reader.stem, files.values())]
        owned += [sidecar for path in files.values() for sidecar in self.reader.sidecars(path)]
        others = folder.other_files(root, [*owned, *filter(None, [self.spans_table])])
        if self.published:  # it comes with code and figures, in folders of their own
            beside = {path.parent for path in files.values()}
            others = [path for path in others if path.parent in beside]
        names = {folder.relative(path, root): path for path in others}
        for pattern in self.exclude:
            for name in folder.matching(pattern, {name: name for name in names}):
                del names[name]
        return folder.unread_note(list(names.values()))

    def _unreadable(self, causes: dict[str, str], files: dict[str, Path]) -> str:
        where = self.where
        patterns = json.dumps([*self.exclude, *causes], ensure_ascii=False, separators=(",", ":"))
        advice = f"To go on without them, add: {shlex.quote(f'{where}.exclude={patterns}')}"
        if len(causes) == len(files):
            advice = self.other_format() or f"{where}.exclude skips them, but none would be left."
        uses = Counter(files.values())
        places = {id: f"{path} ({id})" if uses[path] > 1 else path for id, path in files.items()}
        lines = listed([f"{places[id]}: {cause}" for id, cause in causes.items()])
        return f"{where}={self.name}: cannot read {len(causes)} of {len(files)} files.\n{lines}\n{advice}"


def included(
    exclude: Collection[str], names: dict[str, str], where: str, optional: Collection[str] = ()
) -> list[str]:
    """The sorted ids that `exclude` leaves. Each of its patterns must match, unless it is `optional`."""
    kept = set(names)
    for pattern in exclude:
        if not (hits := folder.matching(pattern, names)) and pattern not in optional:
            raise ConfigError(
                f"{where}.exclude: {pattern!r} matches no recording. Ids look like {min(names)!r}."
                + suggest(pattern, names)
            )
        kept -= hits
    if not kept:
        raise ConfigError(f"{where}.exclude leaves no recording.")
    return sorted(kept)


def _goes_past_a_file(pattern: str, ids: Collection[str]) -> bool:
    starts = [str(start) for start in PurePosixPath(pattern).parents[:-1]]
    return any(start == id or fnmatchcase(id, start) for start in starts for id in ids)


def _attempt[T](read: Callable[[], T], path: Path) -> T | DataError:
    """An error comes back without its traceback, which holds the file's columns."""
    try:
        return read()
    except Unusable as reason:
        return Unusable(str(reason))
    except (DataError, OSError) as error:
        return DataError(str(error))
    except Exception as error:
        error.add_note(f"While reading {path}")
        raise


def listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - MAX_LISTED} more"] if len(lines) > MAX_LISTED else []
    return "\n".join(f"  {line}" for line in lines[:MAX_LISTED] + more)
