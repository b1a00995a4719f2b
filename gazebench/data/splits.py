"""Training, validation and test splits that depend on ids and the split's own settings alone."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from gazebench.data.dataset import Corpus
from gazebench.data.recording import Recording
from gazebench.errors import DataError
from gazebench.settings import Settings

TRAIN, VALIDATION, TEST = SIDES = ("train", "validation", "test")
HELD_OUT_PERCENT = 15
MIN_GROUPS = len(SIDES)


class SplitSettings(Settings):
    by: Literal["participant", "recording"] = "participant"
    seed: int = 0
    fold: int = Field(0, ge=0)


@dataclass(frozen=True)
class Split:
    """`group` and `side` have one entry for each recording of a corpus."""

    unit: str  # participant, group or recording: the least safe one that had to be used
    group: list[str]
    side: list[str]

    def indices(self, side: str) -> list[int]:
        return [index for index, one in enumerate(self.side) if one == side]


def held_out(groups: int) -> int:
    """How many groups validation, and test, each get. Halves round up."""
    return max(1, (HELD_OUT_PERCENT * groups + 50) // 100)


def groups_of(corpus: Corpus, settings: SplitSettings) -> list[str]:
    return [_unit(recording, settings)[1] for recording in corpus.recordings]


def split_corpora(
    source: Corpus, target: Corpus | None, settings: SplitSettings, *, whole_target: bool = False
) -> list[Split]:
    """The source's split, then the target's. A group that is in both is on one side in both.

    With `whole_target` all of the target is test data. A corpus of under three groups is all training data.
    """
    corpora = [source] if target is None else [source, target]
    groups = [groups_of(corpus, settings) for corpus in corpora]
    shared = set(groups[0]) & set(groups[1]) if target else set()
    if whole_target:
        fixed = dict.fromkeys(groups[-1], TEST)
    elif len(shared) >= MIN_GROUPS:
        fixed = _assign(shared, {}, settings)
    else:
        fixed = dict(zip(_shuffled(shared, settings.seed), SIDES, strict=False))
    splits = []
    for corpus, names in zip(corpora, groups, strict=True):
        sides = _assign(set(names), fixed, settings)
        units = {_unit(recording, settings)[0] for recording in corpus.recordings}
        unit = max(units, key=["participant", "group", "recording"].index)
        splits.append(Split(unit, names, [sides[name] for name in names]))
    return splits


def require_all_sides(split: Split, name: str, role: Literal["dataset", "target"]) -> None:
    if set(split.side) == set(SIDES):
        return
    groups = len(set(split.group))
    if groups >= MIN_GROUPS:
        raise DataError(
            f"Too few {split.unit}s of {name} are left to train on, because those who are also in the target "
            "are test data. Use target.split=test, or leave them out with target.exclude."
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


def _unit(recording: Recording, settings: SplitSettings) -> tuple[str, str]:
    if settings.by == "participant" and recording.participant is not None:
        return "participant", recording.participant
    if settings.by == "participant" and recording.group is not None:
        return "group", recording.group
    return "recording", recording.id


def _shuffled(groups: Iterable[str], seed: int) -> Sequence[str]:
    return sorted(groups, key=lambda group: hashlib.sha256(f"{seed}:{group}".encode()).digest())


def _assign(groups: set[str], fixed: dict[str, str], settings: SplitSettings) -> dict[str, str]:
    """Keep the `fixed` sides, and fill test, then validation, from the other groups."""
    sides = {group: fixed[group] for group in groups if group in fixed}
    free = _shuffled(groups - set(sides), settings.seed)
    wanted = []
    if len(groups) >= MIN_GROUPS:
        taken = list(sides.values())
        wanted = [
            side for side in (TEST, VALIDATION) for _ in range(held_out(len(groups)) - taken.count(side))
        ]
    start = settings.fold * max(1, wanted.count(TEST))
    for place in range(len(free)):
        sides[free[(start + place) % len(free)]] = wanted[place] if place < len(wanted) else TRAIN
    return sides
