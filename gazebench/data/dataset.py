"""A dataset: a reader, a folder, and what to leave out or change."""

import json
import os
import pkgutil
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from gazebench.data import folder, readers
from gazebench.data.activities import ActivitySettings, Pattern, picked
from gazebench.data.corpus import Corpus
from gazebench.data.reader import Generator, Reader
from gazebench.data.readers.files import file_size, is_file
from gazebench.data.recording import Recording
from gazebench.data.repeats import without_repeats
from gazebench.data.screening import Unusable, find_copies, screen
from gazebench.data.shift import add_noise, needs_interpolation, resample, rotate
from gazebench.errors import ConfigError, DataError, MissingDataset
from gazebench.settings import build, locate, preset, suggest, take

__all__ = ["Corpus", "Dataset", "Generator", "Reader"]

# Each thread holds one file's columns in memory, so large files are read one at a time.
MAX_THREADS, LARGE_FILE_BYTES = 4, 64 * 2**20
MAX_LISTED = 3
SAME_RATE_RATIO = 1.2
T = TypeVar("T")


class Dataset(ActivitySettings):
    name: str
    reader: SerializeAsAny[Reader]
    root: Path | None = None
    exclude: tuple[str, ...] = ()
    participant_pattern: Pattern | None = None  # picks the person out of an id
    access: str = ""  # how to get the files
    citation: str = ""  # BibTeX
    split: Literal["test", "all"] = "test"  # what is scored when this is the target
    drop_repeats: bool = True  # rows that a logger wrote again before the tracker's next sample
    tracker_hz: float | None = Field(None, ge=5, le=2000)  # helps `drop_repeats`
    resample_hz: float | None = Field(None, ge=1, le=2000)
    noise_deg: float = Field(0, ge=0, le=45)
    rotate_deg: float = Field(0, ge=-180, le=180)

    @field_validator("exclude", "activities", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _one_source_of_activities(self) -> Self:
        given = dict(self) | dict(self.reader)
        sources = [
            name for name in ("activity_column", "activity_pattern", "activity_spans") if given.get(name)
        ]
        if len(sources) > 1:
            raise ValueError(f"{' and '.join(sources)} exclude each other. Set one to null.")
        if self.activity_clock and not self.activity_spans:
            raise ValueError("activity_clock needs activity_spans")
        return self

    @classmethod
    def from_config(cls, config: Mapping[str, Any], where: str = "dataset") -> "Dataset":
        """From one flat map: the fields above, with `reader` as an import path, and the reader's own."""
        rest = dict(config)
        own = take(rest, cls)
        own["reader"] = build(locate(own.get("reader"), Reader, f"{where}.reader"), rest, where)
        return build(cls, own, where)

    def check(self, where: str = "dataset") -> None:
        """Raise `MissingDataset` if there is nothing to load. Reads no recording."""
        self._spans_table(where)
        if not isinstance(self.reader, Generator):
            self._included_files(self._files(where), where)

    def load(self, where: str = "dataset") -> Corpus:
        """`where` is the name that the user knows this dataset's settings by, for messages."""
        left_out: dict[str, str] = {}
        if isinstance(self.reader, Generator):
            made = {recording.id: recording for recording in self.reader.generate()}
            found = {id: made[id] for id in self._included({id: id for id in made}, where)}
            ids, notes = set(made), []
        else:
            files = self._files(where)
            found, left_out, ids = self._read(files, where)
            left_out |= find_copies(found)
            notes = self._unread_note(files, where)
        recordings = [found.pop(id) for id in sorted(found) if id not in left_out]
        if not recordings:
            reasons = _listed([f"{id}: {reason}" for id, reason in left_out.items()])
            raise DataError(f"{where}={self.name} has no usable recording in {self.root}:\n{reasons}")
        upsampled = any(needs_interpolation(recording, self.resample_hz or 0) for recording in recordings)
        recordings, activity_notes = self.label(recordings, self._spans_table(where), sorted(ids), where)
        for index in range(len(recordings)):  # in place, which frees each original once it is changed
            recordings[index] = self._finish(recordings[index], where)
        notes += [*activity_notes, *_remark_notes(recordings), *_rates_note(recordings)]
        return Corpus(
            name=self.name,
            recordings=recordings,
            left_out=dict(sorted(left_out.items())),
            simulated=isinstance(self.reader, Generator),
            upsampled=upsampled,
            notes=(*self.reader.notes(recordings), *notes),
            activity_window_s=self.activity_window_s,
            citation=self.citation,
        )

    def _root(self, where: str) -> Path:
        if self.root is None:
            raise MissingDataset(f"{where}={self.name} needs a folder: set {where}.root.")
        return _absolute(self.root)

    def _spans_table(self, where: str) -> Path | None:
        if self.activity_spans is None:
            return None
        places = [_absolute(self.activity_spans)]
        if self.root:
            places.append(_absolute(self.root) / self.activity_spans)
        if table := next(filter(is_file, places), None):
            return table
        raise ConfigError(
            f"{where}.activity_spans: there is no file {' or '.join(map(str, dict.fromkeys(places)))}."
        )

    def _files(self, where: str) -> dict[str, Path]:
        """The reader's files by id."""
        root, table = self._root(where), self._spans_table(where)
        try:
            exists = root.exists()
            paths = [path for path in self.reader.find(root) if path != table] if exists else []
        except OSError as error:
            raise DataError(f"{where}.root: cannot search {error.filename}: {error.strerror}") from None
        if not paths:
            problem = "holds none of its files" if exists else "does not exist"
            lines = [
                f"{where}={self.name} was not found: {root} {problem}.",
                self._other_format(where) if exists else "",
                self.access.strip(),
                f"If the files are elsewhere, add {where}.root=FOLDER.",
                "To try simulated data, which needs no download: python -m gazebench",
            ]
            raise MissingDataset("\n".join(filter(None, lines)))
        return folder.by_id(paths, root, self.reader.stem)

    def _included_files(self, files: dict[str, Path], where: str) -> list[str]:
        names = {id: folder.relative(path, self._root(where)) for id, path in files.items()}
        # A pattern that goes on past a file's name may match a recording in it, which shows only on reading.
        later = [pattern for pattern in self.exclude if _goes_past_a_file(pattern, files)]
        return self._included(names, where, later)

    def _included(self, names: dict[str, str], where: str, optional: Collection[str] = ()) -> list[str]:
        """The sorted ids that `exclude` leaves. Each of its patterns must match, unless it is `optional`."""
        kept = set(names)
        for pattern in self.exclude:
            if not (hits := folder.matching(pattern, names)) and pattern not in optional:
                raise ConfigError(
                    f"{where}.exclude: {pattern!r} matches no recording. Ids look like {min(names)!r}."
                    + suggest(pattern, names)
                )
            kept -= hits
        if not kept:
            raise ConfigError(f"{where}.exclude leaves no recording.")
        return sorted(kept)

    def _read(
        self, files: dict[str, Path], where: str
    ) -> tuple[dict[str, Recording], dict[str, str], set[str]]:
        """The recordings by id, why others are left out, and all ids, the excluded ones too."""
        included = self._included_files(files, where)
        large = any(is_file(files[id]) and file_size(files[id]) > LARGE_FILE_BYTES for id in included)
        names = {id: folder.relative(path, self._root(where)) for id, path in files.items()}
        results: dict[str, Recording | DataError | None] = {}
        paths: dict[str, Path] = {}
        with ThreadPoolExecutor(1 if large else min(MAX_THREADS, os.cpu_count() or 1)) as pool:
            read = pool.map(self._read_file, included, [files[id] for id in included])
            for file_id, parts in zip(included, read, strict=True):
                if clash := parts.keys() & (results.keys() | files.keys() - {file_id}):
                    raise DataError(
                        f"{where}={self.name}: two recordings have the id {min(clash)!r}. Rename a file."
                    )
                results |= parts
                paths |= dict.fromkeys(parts, files[file_id])
                names |= dict.fromkeys(parts, names[file_id])
        self._included(names, where)  # now that every id is known, each pattern must match one
        left_out = {id: str(result) for id, result in results.items() if isinstance(result, Unusable)}
        errors = {id: str(result) for id, result in results.items() if isinstance(result, DataError)}
        if failed := {id: cause for id, cause in errors.items() if id not in left_out}:
            raise DataError(self._unreadable(failed, paths, where))
        found = {id: result for id, result in results.items() if isinstance(result, Recording)}
        return found, left_out, set(names)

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

    def _unread_note(self, files: dict[str, Path], where: str) -> list[str]:
        root = self._root(where)
        owned = [*files.values(), *map(self.reader.stem, files.values())]
        owned += [sidecar for path in files.values() for sidecar in self.reader.sidecars(path)]
        others = folder.other_files(root, [*owned, *filter(None, [self._spans_table(where)])])
        if self.citation:  # a published dataset comes with code and figures, in folders of their own
            beside = {path.parent for path in files.values()}
            others = [path for path in others if path.parent in beside]
        names = {folder.relative(path, root): path for path in others}
        for pattern in self.exclude:
            for name in folder.matching(pattern, {name: name for name in names}):
                del names[name]
        return folder.unread_note(list(names.values()))

    def _unreadable(self, causes: dict[str, str], files: dict[str, Path], where: str) -> str:
        patterns = json.dumps([*self.exclude, *causes], ensure_ascii=False, separators=(",", ":"))
        advice = f"To go on without them, add: {shlex.quote(f'{where}.exclude={patterns}')}"
        if len(causes) == len(files):
            advice = self._other_format(where) or f"{where}.exclude skips them, but none would be left."
        uses = Counter(files.values())
        places = {id: f"{path} ({id})" if uses[path] > 1 else path for id, path in files.items()}
        lines = _listed([f"{places[id]}: {cause}" for id, cause in causes.items()])
        return f"{where}={self.name}: cannot read {len(causes)} of {len(files)} files.\n{lines}\n{advice}"

    def _other_format(self, where: str) -> str:
        """Advice if another reader knows the folder. A reader's module shares its name with a dataset."""
        root, fitting = self._root(where), []
        for module in pkgutil.iter_modules(readers.__path__):
            try:
                other = Dataset.from_config(preset("dataset", module.name)).reader
            except ConfigError:  # a module that readers share
                continue
            if not isinstance(self.reader, type(other)) and other.recognises(root):
                fitting.append(f"{where}={module.name}")
        if not fitting:
            return ""
        return (
            f"It holds another format. Use {' or '.join(fitting)} with {where}.root={shlex.quote(str(root))}"
        )

    def _finish(self, recording: Recording, where: str) -> Recording:
        if self.participant_pattern:
            if not (person := picked(self.participant_pattern, recording.id)):
                raise ConfigError(f"{where}.participant_pattern finds no participant in {recording.id!r}.")
            recording = replace(recording, participant=person)
        if self.resample_hz:
            recording = resample(recording, self.resample_hz)
        if self.rotate_deg:
            recording = rotate(recording, self.rotate_deg)
        if self.noise_deg:
            recording = add_noise(recording, self.noise_deg)
        return recording


def _absolute(path: Path) -> Path:
    """Not resolved, since a link's own name may be the recording's."""
    return Path(os.path.normpath(path.expanduser().absolute()))


def _goes_past_a_file(pattern: str, ids: Collection[str]) -> bool:
    starts = [str(start) for start in PurePosixPath(pattern).parents[:-1]]
    return any(start == id or fnmatchcase(id, start) for start in starts for id in ids)


def _attempt(read: Callable[[], T], path: Path) -> T | DataError:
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


def _remark_notes(recordings: list[Recording]) -> list[str]:
    counts = Counter(remark for recording in recordings for remark in recording.remarks)
    return [f"{count} of {len(recordings)} recordings {remark}." for remark, count in sorted(counts.items())]


def _rates_note(recordings: list[Recording]) -> list[str]:
    rates_hz = [1000 / recording.interval_ms for recording in recordings if recording.interval_ms]
    if not rates_hz or max(rates_hz) <= SAME_RATE_RATIO * min(rates_hz):
        return []
    return [
        f"Its recordings differ in rate, from {min(rates_hz):.0f} to {max(rates_hz):.0f} Hz, and events "
        "depend on the rate. resample_hz gives them one."
    ]


def _listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - MAX_LISTED} more"] if len(lines) > MAX_LISTED else []
    return "\n".join(f"  {line}" for line in lines[:MAX_LISTED] + more)
