"""A dataset: a reader, a folder, and what to leave out or change."""

import json
import os
import pkgutil
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import Field, SerializeAsAny, field_validator

from gazebench.data import readers
from gazebench.data.recording import Recording
from gazebench.data.repeats import repeats_note, without_repeats
from gazebench.data.screening import Unusable, find_copies, screen
from gazebench.data.shift import add_noise, resample, rotate
from gazebench.errors import ConfigError, DataError, MissingDataset
from gazebench.settings import Settings, build, locate, preset, suggest, take

# Each thread holds one file's columns in memory, so large files are read one at a time.
MAX_THREADS, LARGE_FILE_BYTES = 4, 64 * 2**20
MAX_LISTED = 3


class Reader(Settings):
    """Subclass this for a new format, with `find` and `read`. Its fields are settings of the dataset."""

    def find(self, root: Path) -> list[Path]:
        """One path under `root` for each recording."""
        raise NotImplementedError

    def read(self, path: Path) -> Recording:
        """Raise `DataError` with the cause; the dataset adds the file's name and sets the id.

        Called from several threads at once.
        """
        raise NotImplementedError

    def stem(self, path: Path) -> Path:
        """`path` without the parts that every recording has. Relative to the root, it is the id."""
        return path if path.is_dir() else path.with_name(path.name.removesuffix(".gz")).with_suffix("")

    def recognises(self, root: Path) -> bool:
        """Whether to recommend this reader for `root`."""
        return bool(self.find(root))

    def notes(self, recordings: list[Recording]) -> list[str]:
        """What a reader of the results must know about these recordings."""
        return []


class Generator(Reader):
    """A source of simulated recordings, which needs no folder."""

    def generate(self) -> list[Recording]:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Corpus:
    """A dataset in memory. Recordings have distinct ids and are sorted by them."""

    name: str
    recordings: list[Recording]
    left_out: dict[str, str]  # recording id to the reason
    simulated: bool = False
    upsampled: bool = False  # so that a sample already holds part of the next real one
    notes: tuple[str, ...] = ()  # what a reader of the results must know about this dataset
    activity_window_s: float | None = None  # the length of the windows in which to tell activities apart
    citation: str = ""  # BibTeX


class Dataset(Settings):
    name: str
    reader: SerializeAsAny[Reader]
    root: Path | None = None
    exclude: tuple[str, ...] = ()
    participant_pattern: str | None = None  # a regular expression that picks the person out of an id
    access: str = ""  # how to get the files
    citation: str = ""  # BibTeX
    activity_window_s: float | None = Field(None, gt=0)
    split: Literal["test", "all"] = "test"  # what is scored when this is the target
    drop_repeats: bool = True  # rows that a logger wrote again before the tracker's next sample
    tracker_hz: float | None = Field(None, ge=5, le=2000)  # helps `drop_repeats`
    resample_hz: float | None = Field(None, ge=1, le=2000)
    noise_deg: float = Field(0, ge=0, le=45)
    rotate_deg: float = Field(0, ge=-180, le=180)

    @field_validator("exclude", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("participant_pattern")
    @classmethod
    def _compiles(cls, value: str | None) -> str | None:
        try:
            re.compile(value or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return value

    @classmethod
    def from_config(cls, config: Mapping[str, Any], where: str = "dataset") -> "Dataset":
        """From one flat map: the fields above, with `reader` as an import path, and the reader's own."""
        rest = dict(config)
        own = take(rest, cls)
        own["reader"] = build(locate(own.get("reader"), Reader, f"{where}.reader"), rest, where)
        return build(cls, own, where)

    def check(self, where: str = "dataset") -> None:
        """Raise `MissingDataset` if there is nothing to load. Reads no recording."""
        if not isinstance(self.reader, Generator):
            self._files(where)

    def load(self, where: str = "dataset") -> Corpus:
        """`where` is the name that the user knows this dataset's settings by, for messages."""
        left_out: dict[str, str] = {}
        if isinstance(self.reader, Generator):
            made = {recording.id: recording for recording in self.reader.generate()}
            found = {id: made[id] for id in self._included({id: id for id in made}, where)}
        else:
            found, left_out = self._read(where)
            left_out |= find_copies(found)
        upsampled = any((self.resample_hz or 0) * one.interval_ms > 1050 for one in found.values())
        # Popping frees each original as soon as its changed copy exists.
        recordings = [self._finish(found.pop(id), where) for id in sorted(found) if id not in left_out]
        if not recordings:
            reasons = _listed([f"{id}: {reason}" for id, reason in left_out.items()])
            raise DataError(f"{where}={self.name} has no usable recording in {self.root}:\n{reasons}")
        return Corpus(
            name=self.name,
            recordings=recordings,
            left_out=dict(sorted(left_out.items())),
            simulated=isinstance(self.reader, Generator),
            upsampled=upsampled,
            notes=(*self.reader.notes(recordings), *repeats_note(recordings)),
            activity_window_s=self.activity_window_s,
            citation=self.citation,
        )

    def _root(self, where: str) -> Path:
        if self.root is None:
            raise MissingDataset(f"{where}={self.name} needs a folder: set {where}.root.")
        # Not resolved: a link's own name may be the recording's.
        return Path(os.path.normpath(self.root.expanduser().absolute()))

    def _files(self, where: str) -> dict[str, Path]:
        """Each recording's file by id, less the excluded ones."""
        root = self._root(where)
        try:
            exists = root.exists()
            paths = self.reader.find(root) if exists else []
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
        stems = [_relative(self.reader.stem(path), root) for path in paths]
        uses = Counter(stems)
        files = {
            stem if uses[stem] == 1 else _relative(path, root): path
            for stem, path in zip(stems, paths, strict=True)
        }
        names = {id: _relative(path, root) for id, path in files.items()}
        return {id: files[id] for id in self._included(names, where)}

    def _included(self, names: dict[str, str], where: str) -> list[str]:
        """The sorted ids that `exclude` leaves. A pattern matches an id, its file or a folder above that."""
        kept = set(names)
        if self.exclude:
            known_as = {
                id: [id, name, *map(str, PurePosixPath(name).parents[:-1])] for id, name in names.items()
            }
        for pattern in self.exclude:
            # An exact name comes first, since names may hold glob characters.
            hits = {id for id, aliases in known_as.items() if pattern.rstrip("/") in aliases} or {
                id for id, aliases in known_as.items() if any(fnmatchcase(a, pattern) for a in aliases)
            }
            if not hits:
                raise ConfigError(
                    f"{where}.exclude: {pattern!r} matches no recording. Ids look like {min(names)!r}."
                    + suggest(pattern, names)
                )
            kept -= hits
        if not kept:
            raise ConfigError(f"{where}.exclude leaves no recording.")
        return sorted(kept)

    def _read(self, where: str) -> tuple[dict[str, Recording], dict[str, str]]:
        files = self._files(where)

        def attempt(id: str) -> Recording | str | Unusable:
            try:
                recording = screen(replace(self.reader.read(files[id]), id=id))
                return without_repeats(recording, self.tracker_hz) if self.drop_repeats else recording
            except Unusable as reason:
                return Unusable(str(reason))  # without the traceback, which holds the file's columns
            except (DataError, OSError) as error:
                return str(error)
            except Exception as error:
                error.add_note(f"While reading {files[id]}")
                raise

        large = any(path.is_file() and path.stat().st_size > LARGE_FILE_BYTES for path in files.values())
        with ThreadPoolExecutor(1 if large else min(MAX_THREADS, os.cpu_count() or 1)) as pool:
            results = dict(zip(files, pool.map(attempt, files), strict=True))
        if failed := {id: cause for id, cause in results.items() if isinstance(cause, str)}:
            raise DataError(self._unreadable(failed, files, where))
        return (
            {id: result for id, result in results.items() if isinstance(result, Recording)},
            {id: str(result) for id, result in results.items() if isinstance(result, Unusable)},
        )

    def _unreadable(self, causes: dict[str, str], files: dict[str, Path], where: str) -> str:
        patterns = json.dumps([*self.exclude, *causes], ensure_ascii=False, separators=(",", ":"))
        advice = f"To go on without them, add: {shlex.quote(f'{where}.exclude={patterns}')}"
        if len(causes) == len(files):
            advice = self._other_format(where) or f"{where}.exclude skips files, but none would be left."
        lines = _listed([f"{files[id]}: {cause}" for id, cause in causes.items()])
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
            match = re.search(self.participant_pattern, recording.id)
            person = match and match[min(1, match.re.groups)]
            if not person:
                raise ConfigError(f"{where}.participant_pattern finds no participant in {recording.id!r}.")
            recording = replace(recording, participant=person)
        if self.resample_hz:
            recording = resample(recording, self.resample_hz)
        if self.rotate_deg:
            recording = rotate(recording, self.rotate_deg)
        if self.noise_deg:
            recording = add_noise(recording, self.noise_deg)
        return recording


def _relative(path: Path, root: Path) -> str:
    """A root that is one recording, or lies inside one, leaves only that recording's name."""
    name = path.relative_to(root).as_posix() if root in path.parents else path.name
    return os.fsencode(name).decode(errors="backslashreplace")  # a name that is not text could not be saved


def _listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - MAX_LISTED} more"] if len(lines) > MAX_LISTED else []
    return "\n".join(f"  {line}" for line in lines[:MAX_LISTED] + more)
