"""A dataset in memory."""

from collections import Counter
from dataclasses import dataclass, field, replace

from gazebench.data.frames import as_recording
from gazebench.data.names import name_key, one_spelling
from gazebench.data.recording import ACTIVITY, UNNAMED, Recording
from gazebench.errors import DataError


@dataclass(frozen=True, eq=False)
class Corpus:
    """Recordings with distinct ids, in which each person and each activity has one spelling.

    `recordings` may be given as frames or arrays. Those without an id are numbered in order.
    """

    name: str
    recordings: list[Recording]
    left_out: dict[str, str] = field(default_factory=dict)  # recording id to the reason
    simulated: bool = False
    upsampled: bool = False  # so that a sample already holds part of the next real one
    notes: tuple[str, ...] = ()  # what a reader of the results must know about this dataset
    activity_window_s: float | None = None  # the length of the windows in which to tell activities apart
    citation: str = ""  # BibTeX

    def __post_init__(self) -> None:
        recordings = _with_distinct_ids([as_recording(data) for data in self.recordings])
        object.__setattr__(self, "recordings", _same_activities(_same_people(recordings)))


def _with_distinct_ids(recordings: list[Recording]) -> list[Recording]:
    if sum(recording.id == UNNAMED for recording in recordings) > 1:
        digits = len(str(len(recordings)))
        recordings = [
            replace(recording, id=f"{UNNAMED}-{number:0{digits}}") if recording.id == UNNAMED else recording
            for number, recording in enumerate(recordings, start=1)
        ]
    for id, count in Counter(recording.id for recording in recordings).items():
        if count > 1:
            raise DataError(f"{count} recordings have the id {id!r}. Give each its own, or leave ids out.")
    return recordings


def _same_people(recordings: list[Recording]) -> list[Recording]:
    """Keep `P01` and `p1` on one side of every split, whether they are people, groups or only ids."""
    # str(None) is one of the marks for a missing name.
    people = one_spelling(str(recording.participant) for recording in recordings)
    groups = one_spelling(str(recording.group) for recording in recordings)
    ids = one_spelling(recording.id for recording in recordings)
    namesakes = Counter(name_key(recording.id) for recording in recordings)
    settled = []
    for recording in recordings:
        person, group = people[str(recording.participant)] or None, groups[str(recording.group)] or None
        if not (person or group) and namesakes[name_key(recording.id)] > 1:
            group = ids[recording.id] or None
        if (person, group) != (recording.participant, recording.group):
            recording = replace(recording, participant=person, group=group)
        settled.append(recording)
    return settled


def _same_activities(recordings: list[Recording]) -> list[Recording]:
    labels = [span.label for recording in recordings for span in recording.spans.get(ACTIVITY, ())]
    spellings = one_spelling(labels)
    if all(label == spelling for label, spelling in spellings.items()):
        return recordings
    return [recording.relabelled(ACTIVITY, spellings) for recording in recordings]
