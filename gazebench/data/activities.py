"""What people were doing, from a pattern in each recording's id or from a table of time spans."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from gazebench.data.names import name_key
from gazebench.data.recording import ACTIVITY, READING, Recording, Span
from gazebench.errors import ConfigError, DataError
from gazebench.settings import Settings, suggest
lazy from gazebench.data.readers.cells import Words
lazy from gazebench.data.readers.sheet import Sheet

SPAN_COLUMNS = ("recording", "start_ms", "end_ms", "activity")
SAME_CLOCK_MS = 100  # clocks that differ by less label the same windows


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]


def picked(pattern: str, id: str) -> str:
    """The pattern's first group, or its whole match, in `id`. Case is ignored if it finds none."""
    match = re.search(pattern, id) or re.search(pattern, id, re.IGNORECASE)
    return (match[min(1, match.re.groups)] or "") if match else ""


class ActivitySettings(Settings):
    """A pattern or a table replaces the activities that the reader found."""

    activity_pattern: Pattern | None = None
    activity_spans: Path | None = None
    activity_clock: Literal["recording", "device"] | None = None  # of the times in activity_spans
    activities: tuple[str, ...] | None = None  # the classes kept
    reading_activity: str | None = None  # the class that the reading probe tells from the others
    activity_window_s: float | None = Field(None, gt=0)

    def label(
        self, recordings: list[Recording], table: Path | None, ids: list[str], where: str
    ) -> tuple[list[Recording], list[str]]:
        """The recordings with their activities, and notes. `ids` are all that `table` may name."""
        if self.activity_pattern:
            recordings = self._from_ids(recordings, self.activity_pattern, where)
        if table:
            try:
                recordings = self._from_table(recordings, table, ids, where)
            except DataError as error:
                raise DataError(f"{where}.activity_spans: {table}: {error}") from None
        notes = []
        if 0 < (count := sum(ACTIVITY not in recording.spans for recording in recordings)) < len(recordings):
            notes.append(f"{count} of {len(recordings)} recordings have no activity.")
        labels = {span.label for recording in recordings for span in recording.spans.get(ACTIVITY, ())}
        if self.reading_activity and labels:
            recordings = self._with_reading(recordings, labels)
        if self.activities and labels:
            wanted = {name_key(name): name for name in self.activities}
            kept = {label: wanted.get(name_key(label), "") for label in labels}
            if not any(kept.values()):
                raise ConfigError(f"{where}.activities names none of the activities: {_listed(labels)}.")
            if absent := set(wanted.values()) - set(kept.values()):
                notes.append(f"No recording has these activities: {_listed(absent)}.")
            if (table or self.activity_pattern) and (dropped := [old for old in kept if not kept[old]]):
                notes.append(f"{len(dropped)} other class(es) are dropped; activities=null keeps them.")
            recordings = [recording.relabelled(ACTIVITY, kept) for recording in recordings]
        return recordings, notes

    def _with_reading(self, recordings: list[Recording], labels: set[str]) -> list[Recording]:
        reading = name_key(self.reading_activity)
        renamed = {label: READING if name_key(label) == reading else "other" for label in labels}
        return [
            recording.with_spans(READING, recording.spans.get(ACTIVITY, ())).relabelled(READING, renamed)
            for recording in recordings
        ]

    def _from_ids(self, recordings: list[Recording], pattern: str, where: str) -> list[Recording]:
        labels = [picked(pattern, recording.id) for recording in recordings]
        if not any(labels):
            raise ConfigError(
                f"{where}.activity_pattern finds no activity in any id. Ids look like {recordings[0].id!r}."
            )
        return [
            recording.with_labels(ACTIVITY, label)
            for recording, label in zip(recordings, labels, strict=True)
        ]

    def _from_table(
        self, recordings: list[Recording], table: Path, ids: list[str], where: str
    ) -> list[Recording]:
        spans = _read_spans(table, ids)
        described = [(recording, spans[recording.id]) for recording in recordings if spans[recording.id]]
        if not described:
            raise DataError("it gives none of the recordings an activity")
        # In seconds or minutes, every span would end within the first thousandth of its recording.
        if all(span.end_ms <= 2 * recording.duration_s for recording, own in described for span in own):
            raise DataError(
                "its spans cover almost nothing, so the times look like seconds. Give them in ms."
            )
        clock = self.activity_clock or _only_clock(described, where)
        return [_with_activities(recording, spans[recording.id], clock, where) for recording in recordings]


def _read_spans(table: Path, ids: list[str]) -> dict[str, list[Span]]:
    """Each id's spans. The table may name a recording by its id or its file, with or without the folders."""
    by_id, by_file = defaultdict(set), defaultdict(set)
    for id in ids:
        by_id[name_key(id)].add(id)
        by_file[name_key(id.rpartition("/")[2])].add(id)
    rows = Sheet(table, SPAN_COLUMNS).read("start_ms", ["end_ms"], ["recording", "activity"])
    activities = Words(rows["activity"]).spelt_alike()
    columns = zip(rows["recording"].fill_null(""), rows["start_ms"], rows["end_ms"], activities, strict=True)
    spans = defaultdict(list)
    for cell, start_ms, end_ms, activity in columns:
        name = cell.strip().replace("\\", "/")
        key = name_key(re.sub(r"(?i)\.(csv|tsv|txt|xlsx|parquet)(\.gz)?$", "", name))
        found = {name} & by_id[name_key(name)] or by_id[key] or by_file[key]
        if not found:
            raise DataError(f"there is no recording {name!r}. Ids look like {ids[0]!r}.{suggest(name, ids)}")
        if len(found) > 1:
            raise DataError(f"the recording {name!r} could be any of {_listed(found)}")
        if end_ms is None or not start_ms < end_ms:
            raise DataError(f"the span of {name} from {start_ms:.15g} ms must end after it starts")
        if activity:
            spans[min(found)].append(Span(float(start_ms), end_ms, activity))
    return defaultdict(list, {id: list(dict.fromkeys(own)) for id, own in spans.items()})  # without repeats


def _with_activities(recording: Recording, spans: list[Span], clock: str, where: str) -> Recording:
    """A span may run past either end of the recording, but not miss it."""
    end_ms, inside = recording.time_ms[-1].item() + recording.interval_ms, []
    for given, span in zip(spans, _on_clock(recording, spans, clock), strict=True):
        if span.end_ms <= 0 or span.start_ms >= end_ms:
            raise DataError(
                f"the span from {given.start_ms:.15g} ms lies outside {recording.id}, which lasts "
                f"{end_ms:.0f} ms. {_clock_advice(recording, where) if recording.start_ns else ''}".strip()
            )
        inside.append(Span(max(span.start_ms, 0.0), min(span.end_ms, end_ms), span.label))
    try:
        return recording.with_spans(ACTIVITY, inside)
    except DataError as error:
        raise DataError(f"in {recording.id}, {error}") from None


def _on_clock(recording: Recording, spans: list[Span], clock: str) -> list[Span]:
    zero_ms = recording.start_ns / 1e6 if clock == "device" else 0
    return [Span(span.start_ms - zero_ms, span.end_ms - zero_ms, span.label) for span in spans]


def _only_clock(described: list[tuple[Recording, list[Span]]], where: str) -> str:
    """The recording's clock, unless the files' own clock differs from it and fits the spans too."""
    late = [recording for recording, _ in described if abs(recording.start_ns / 1e6) > SAME_CLOCK_MS]
    if late and all(
        -SAME_CLOCK_MS <= span.start_ms <= recording.time_ms[-1]
        for recording, spans in described
        for span in [*spans, *_on_clock(recording, spans, "device")]
    ):
        raise DataError(f"its times fit two clocks. {_clock_advice(late[0], where)}")
    return "recording"


def _clock_advice(recording: Recording, where: str) -> str:
    return (
        f"Set {where}.activity_clock=recording for times from the first sample, or =device for the file's "
        f"own times, in which {recording.id} starts at {recording.start_ns / 1e6:.15g} ms."
    )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)[:20])
