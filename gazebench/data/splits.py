"""Training, validation and test splits. A dataset's split depends on its own ids and the settings alone."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field, model_validator

from gazebench.data.corpus import Corpus
from gazebench.data.names import name_key
from gazebench.data.recording import Recording
from gazebench.errors import DataError
from gazebench.settings import Settings

TRAIN, VALIDATION, TEST = SIDES = ("train", "validation", "test")
SEEN = "seen"  # in place of test, for whom the model that a job starts from has learnt from
UNITS = ("participant", "group", "recording")  # from the safest
HELD_OUT_PERCENT = 15
MIN_GROUPS = len(SIDES)


class SplitSettings(Settings):
    by: Literal["participant", "recording"] = "participant"
    seed: int = 0
    fold: int = Field(0, ge=0)
    folds: int | None = Field(None, ge=2, le=1000)  # that together test everyone; None tests 15% in each
    same_people: bool = False  # whether an id in two datasets is one person

    @model_validator(mode="after")
    def _fold_exists(self) -> Self:
        if self.folds and self.fold >= self.folds:
            raise ValueError(f"fold counts from 0, so it must be under folds ({self.folds})")
        return self


@dataclass(frozen=True)
class Split:
    """`group` and `side` have one entry for each recording of a corpus."""

    unit: str  # participant, group or recording: the least safe one that had to be used
    group: list[str]
    side: list[str]

    def indices(self, side: str) -> list[int]:
        return [index for index, own in enumerate(self.side) if own == side]

    @classmethod
    def joined(cls, splits: Sequence[Split]) -> Split:
        unit = max((split.unit for split in splits), key=UNITS.index)
        groups = [group for split in splits for group in split.group]
        return cls(unit, groups, [side for split in splits for side in split.side])

    def part(self, indices: list[int]) -> Split:
        return Split(self.unit, [self.group[i] for i in indices], [self.side[i] for i in indices])

    def moved(self, sides: dict[str, str]) -> Split:
        """With these groups on these sides."""
        return replace(self, side=[sides.get(*pair) for pair in zip(self.group, self.side, strict=True)])


def held_out(groups: int) -> int:
    """How many groups validation, and test, each get. Halves round up."""
    return max(1, (HELD_OUT_PERCENT * groups + 50) // 100)


def split_corpora(
    corpora: Sequence[Corpus], settings: SplitSettings, *, whole_target: bool = False
) -> list[Split]:
    """A split for each corpus: the sources, then the target if there is one.

    With `whole_target` all of the last is test data. A corpus of under three groups is all training data.
    Whoever has a recording that an earlier corpus holds too takes its side there, whatever their id.
    """
    units = [[_unit(recording, settings) for recording in corpus.recordings] for corpus in corpora]
    groups = [[group for _, group in own] for own in units]
    keys = [set(map(name_key, names)) for names in groups]
    shared = _same_people(keys, settings, whole_target) if settings.same_people else {}
    side_of_origin: dict[str | None, str] = {}
    splits: list[Split] = []
    for corpus, own_units, names in zip(corpora, units, groups, strict=True):
        copies: dict[str, str] = {}
        for recording, name in zip(corpus.recordings, names, strict=True):
            if recording.origin and (side := side_of_origin.get(recording.origin)):
                copies[name] = min(side, copies.get(name, TEST), key=SIDES.index)
        if whole_target and len(splits) == len(corpora) - 1:
            sides = dict.fromkeys(names, TEST) | copies
        else:
            fixed = {name: shared[key] for name in set(names) if (key := name_key(name)) in shared}
            sides = _assign(set(names), fixed | copies, settings)
        unit = max((unit for unit, _ in own_units), key=UNITS.index)
        splits.append(Split(unit, names, [sides[name] for name in names]))
        origins = [recording.origin for recording in corpus.recordings]
        side_of_origin = dict(zip(origins, splits[-1].side, strict=True)) | side_of_origin
    return splits


def groups_with(corpus: Corpus, split: Split, origins: Collection[str | None]) -> set[str]:
    """Who has any of these recordings."""
    pairs = zip(corpus.recordings, split.group, strict=True)
    return {group for recording, group in pairs if recording.origin and recording.origin in origins}


def require_all_sides(split: Split, name: str, role: Literal["source", "target"]) -> None:
    if set(split.side) == set(SIDES):
        return
    groups = len(set(split.group))
    if groups >= MIN_GROUPS:
        missing = " or ".join(side for side in SIDES if side not in split.side)
        raise DataError(
            f"No {split.unit} of {name} is left for its {missing} split, because those who are also in "
            "another dataset of the job keep the side that they have there. Leave them out of one dataset "
            "with its `exclude` setting, or use split.same_people=true with target.split=test."
        )
    remedies = [
        "target.split=all" if role == "target" else f"a larger dataset, with target={name} target.split=all"
    ]
    if split.unit != "recording" and len(split.group) >= MIN_GROUPS:
        remedies.append("split.by=recording, which puts a person on both sides")
    raise DataError(
        f"{name} has {groups} {split.unit}(s); training, validation and test need one each. "
        f"Use {'; or '.join(remedies)}. eval=health needs no split."
    )


def shuffled(groups: Iterable[str], seed: int) -> list[str]:
    """An order in which two groups stand the same way round, whoever else is there."""
    return sorted(groups, key=lambda group: hashlib.sha256(f"{seed}:{group}".encode()).digest())


def _unit(recording: Recording, settings: SplitSettings) -> tuple[str, str]:
    if settings.by == "participant" and recording.participant is not None:
        return "participant", recording.participant
    if settings.by == "participant" and recording.group is not None:
        return "group", recording.group
    return "recording", recording.id


def _same_people(groups: list[set[str]], settings: SplitSettings, whole_target: bool) -> dict[str, str]:
    """The sides of those who are in several corpora. They are the same in either direction."""
    fixed = dict.fromkeys(groups[-1], TEST) if whole_target else {}
    uses = Counter(name for names in groups for name in names)
    shared = {name for name, count in uses.items() if count > 1} - fixed.keys()
    if len(shared) >= MIN_GROUPS:
        return fixed | _assign(shared, {}, settings)
    order = shuffled(shared, settings.seed)
    return fixed | {name: TEST if place == settings.fold else TRAIN for place, name in enumerate(order)}


def _assign(groups: set[str], fixed: dict[str, str], settings: SplitSettings) -> dict[str, str]:
    """Keep the `fixed` sides, and fill test, then validation, from the other groups."""
    sides = {group: fixed[group] for group in groups if group in fixed}
    free = shuffled(groups - set(sides), settings.seed)
    if len(groups) < MIN_GROUPS:
        return sides | dict.fromkeys(free, TRAIN)
    taken = Counter(sides.values())
    if settings.folds:
        each, larger = divmod(len(free), settings.folds)
        start = settings.fold * each + min(settings.fold, larger)
        tests = each + int(settings.fold < larger)
        if not tests and not taken[TEST]:  # fewer groups than folds, so the folds come round again
            start, tests = settings.fold, 1
    else:
        tests = max(0, held_out(len(groups)) - taken[TEST])
        start = settings.fold * max(1, tests)
    wanted = [TEST] * tests + [VALIDATION] * (held_out(len(groups)) - taken[VALIDATION])
    for place in range(len(free)):
        sides[free[(start + place) % len(free)]] = wanted[place] if place < len(wanted) else TRAIN
    return sides
