"""A dataset: a reader, a folder, and what to leave out or change."""

import os
import pkgutil
import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from gazebench.data import readers
from gazebench.data.activities import ActivitySettings, Pattern, picked
from gazebench.data.corpus import Corpus
from gazebench.data.dataset_files import DatasetFiles, included, listed
from gazebench.data.reader import Generator, Reader
from gazebench.data.readers.files import is_file
from gazebench.data.recording import Recording
from gazebench.data.screening import find_copies
from gazebench.data.shift import add_noise, needs_interpolation, resample, rotate
from gazebench.errors import ConfigError, DataError, MissingDataset
from gazebench.settings import build, locate, preset, take

__all__ = ["Corpus", "Dataset", "Generator", "Reader"]

SAME_RATE_RATIO = 1.2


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
    def from_config(cls, config: Mapping[str, Any], where: str = "dataset") -> Dataset:
        """From one flat map: the fields above, with `reader` as an import path, and the reader's own."""
        rest = dict(config)
        own = take(rest, cls)
        own["reader"] = build(locate(own.get("reader"), Reader, f"{where}.reader"), rest, where)
        return build(cls, own, where)

    def check(self, where: str = "dataset") -> None:
        """Raise `MissingDataset` if there is nothing to load. Reads no recording."""
        self._spans_table(where)
        if not isinstance(self.reader, Generator):
            self._files(where).included_ids()

    def load(self, where: str = "dataset") -> Corpus:
        """`where` is the name that the user knows this dataset's settings by, for messages."""
        left_out: dict[str, str] = {}
        if isinstance(self.reader, Generator):
            made = {recording.id: recording for recording in self.reader.generate()}
            found = {id: made[id] for id in included(self.exclude, {id: id for id in made}, where)}
            ids, notes = set(made), []
        else:
            files = self._files(where)
            found, left_out, ids = files.read()
            left_out |= find_copies(found)
            notes = files.unread_note()
        recordings = [found.pop(id) for id in sorted(found) if id not in left_out]
        if not recordings:
            reasons = listed([f"{id}: {reason}" for id, reason in left_out.items()])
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

    def _files(self, where: str) -> DatasetFiles:
        return DatasetFiles(
            where=where,
            name=self.name,
            reader=self.reader,
            root=self._root(where),
            exclude=self.exclude,
            access=self.access,
            drop_repeats=self.drop_repeats,
            tracker_hz=self.tracker_hz,
            spans_table=self._spans_table(where),
            published=bool(self.citation),
            other_format=partial(self._other_format, where),
        )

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
