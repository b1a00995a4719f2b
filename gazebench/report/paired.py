"""Intervals over people and seeds: of one contender's mean, or of its lead over another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from statistics import fmean
from typing import NamedTuple

from gazebench.evaluation.intervals import MIN_PEOPLE, Interval, mean_interval, nested_interval
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import Score, Scores, ratio
from gazebench.evaluation.undefined import Undefined
from gazebench.report import cautions
from gazebench.report.study import Mean, Row, grouped, over_seeds, unique
from gazebench.report.table import Noted, number

FEW_PEOPLE = f"under {MIN_PEOPLE} people were tested"
Repeats = dict[tuple[int, int], Scores]  # a metric's sums, by seed and fold


@dataclass(eq=False)
class Contender:
    """A setting, or a baseline, on one or several datasets."""

    name: str
    metric: Metric
    rows: list[Row]

    @cached_property
    def mean(self) -> Mean:
        """Over datasets, then seeds. A seed that lacks a dataset is left out: it might lack the hardest."""
        seeds = []
        for values in zip(*(row.values(self.metric) for row in self.rows), strict=False):
            numbers = [value for value in values if not isinstance(value, Undefined)]
            reasons = [value for value in values if isinstance(value, Undefined)]
            seeds.append(reasons[0] if reasons else fmean(numbers))
        notes = (note for row in self.rows for note in row.fold_notes(self.metric))
        return over_seeds(seeds, any(row.condition.population for row in self.rows), notes)

    @cached_property
    def sums(self) -> list[Repeats]:
        return [dict(_sums(row, row.name(self.metric))) for row in self.rows]

    @cached_property
    def each_dataset(self) -> list["Contender"]:
        return [Contender(self.name, self.metric, [row]) for row in self.rows]

    @cached_property
    def flags(self) -> tuple[str, ...]:
        return () if self.is_baseline else cautions.flags(self.rows)

    @cached_property
    def untested(self) -> tuple[str, ...]:
        return unique(text for row in self.rows for text in cautions.untested(row, self.metric))

    @property
    def is_baseline(self) -> bool:
        return self.metric.kind == "baseline"


def _sums(row: Row, name: str) -> Iterator[tuple[tuple[int, int], Scores]]:
    for job in row.condition.jobs:
        if job.result and (sums := job.result.scores.sums(name)):
            yield job.repeat, Scores(job.result.declared, sums)


class Estimate(NamedTuple):
    """A contender's mean, or the first one's minus the second's."""

    metric: Metric
    interval: Interval | None
    seeds: int = 0
    doubt: str = ""  # why the interval cannot be relied on
    no_verdict: tuple[str, ...] = ()  # flags under which even a sure difference means nothing
    notes: tuple[str, ...] = ()
    ahead_for: int = 0  # how many people the first scores better on; counted where they are few

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.doubt or not self.interval else (self.interval.low, self.interval.high)

    @property
    def holds_zero(self) -> bool:
        return not self.interval or self.interval.low <= 0 <= self.interval.high

    @property
    def is_behind(self) -> bool:
        """Whether the first is clearly worse than the second."""
        return bool(self.interval and not self.holds_zero and merit(self.interval.estimate, self.metric) < 0)

    def shown(self) -> Noted:
        if not self.interval:
            return Noted("NA", (self.doubt,))
        value = number(self.interval.estimate, self.metric.digits)
        if not self.bounds:
            return Noted(value, (*self.notes, f"no interval: {self.doubt}"))
        low, high = (number(bound, self.metric.digits) for bound in self.bounds)
        return Noted(f"{value} [{low}, {high}]", self.notes)


def estimate(contenders: Sequence[Contender], nested: bool) -> Estimate:
    """Of one contender or two, from the seeds, folds and recordings that both scored."""
    metric, rows, notes = contenders[0].metric, contenders[0].rows, []
    datasets = [_paired(sides, notes) for sides in zip(*(side.sums for side in contenders), strict=True)]
    seeds = [seed for seed in datasets[0] if all(seed in dataset for dataset in datasets)]
    if not seeds:
        return Estimate(metric, None, doubt="no recording was scored by both in one seed and fold")
    first, *second = (
        [[data[seed][side] for seed in seeds] for data in datasets] for side in range(len(contenders))
    )
    if nested and len(rows) == 1:
        interval = nested_interval(first[0], *(side[0] for side in second))
    else:
        interval = mean_interval(first, *second)
    people = [{(score.dataset, score.person) for sums in dataset for score in sums} for dataset in first]
    doubt, ahead_for = "", 0
    if any(person is None for dataset in people for _, person in dataset):
        doubt = "the measure has no scores by person"
    elif len(set().union(*people)) < interval.people:
        doubt = "its datasets hold the same people"
    elif min(map(len, people)) < MIN_PEOPLE or not isfinite(interval.high):
        doubt = FEW_PEOPLE
        ahead_for = _ahead_for(first, second[0], metric) if second else 0
    settings = (row for side in contenders if not side.is_baseline for row in side.rows)
    no_verdict = cautions.flags(settings, no_verdict=True)
    return Estimate(metric, interval, len(seeds), doubt, no_verdict, unique(notes), ahead_for)


def _paired(sides: Sequence[Repeats], notes: list[str]) -> dict[int, list[list[Score]]]:
    """By seed, each side's pooled sums for the places that all sides have."""
    shared = [repeat for repeat in sides[0] if all(repeat in side for side in sides)]
    if len(shared) < (count := len(set().union(*sides))):
        notes.append(f"from the {len(shared)} of {count} seeds and folds that both finished")
    seeds = {}
    for seed, repeats in grouped(shared, lambda repeat: repeat[0]).items():
        pooled = [Scores.pooled([side[repeat] for repeat in repeats]).rows() for side in sides]
        places = set.intersection(*({score.place for score in sums} for sums in pooled))
        if any(len({score.place for score in sums}) > len(places) for sums in pooled):
            notes.append("from the recordings that both scored")
        if places:
            seeds[seed] = [[score for score in sums if score.place in places] for sums in pooled]
    return seeds


def _ahead_for(first: list[list[list[Score]]], second: list[list[list[Score]]], metric: Metric) -> int:
    def by_person(datasets: list[list[list[Score]]]) -> dict[object, list[Score]]:
        scores = (score for seeds in datasets for sums in seeds for score in sums)
        return grouped(scores, lambda score: (score.dataset, score.person))

    others = by_person(second)
    return sum(
        merit(ratio(own) - ratio(others[person]), metric) > 0 for person, own in by_person(first).items()
    )


def merit(value: float, metric: Metric) -> float:
    """Higher is better."""
    return -value if metric.better == "lower" else value
