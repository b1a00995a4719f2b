"""Intervals over people and seeds: of one contender's mean, or of its lead over another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import isfinite
from typing import NamedTuple

from gazebench.evaluation.intervals import MIN_PEOPLE, Interval, mean_interval, nested_interval
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import Score, Scores, ratio
from gazebench.report.study import Row, mean
from gazebench.report.words import Entry, grouped, number, unique

FEW_PEOPLE = f"under {MIN_PEOPLE} people were tested"
Repeats = dict[tuple[int, int], list[Score]]  # a metric's sums, by seed and fold


@dataclass(eq=False)
class Contender:
    """A setting, or a baseline as that setting's jobs measured it, on one or several datasets."""

    setting: str
    metric: Metric
    rows: list[Row]

    def __post_init__(self) -> None:
        self.is_baseline = self.metric.kind == "baseline"
        self.name = self.metric.title if self.is_baseline else self.setting
        self.mean = mean(self.rows, self.metric, spread=False)

    @cached_property
    def score(self) -> Entry:
        """Its mean with an interval. A metric that is a formula has no sums to make one from."""
        if self.mean.value is None or not (found := estimate(self)).interval:
            return self.mean
        return found.entry._replace(notes=self.mean.notes + found.entry.notes)

    @cached_property
    def sums(self) -> list[Repeats]:
        return [
            {
                job.repeat: sums
                for job in row.condition.jobs
                if job.result and (sums := job.result.scores.sums(row.name(self.metric)))
            }
            for row in self.rows
        ]

    @cached_property
    def people(self) -> set[tuple[str | None, str | None]]:
        return {(own.dataset, own.person) for repeats in self.sums for own in chain(*repeats.values())}

    @cached_property
    def each_dataset(self) -> list[Contender]:
        return [Contender(self.setting, self.metric, [row]) for row in self.rows]

    @cached_property
    def untested(self) -> tuple[str, ...]:
        return unique(text for row in self.rows for text in row.untested(self.metric))

    def flags(self, no_verdict: bool = False) -> tuple[str, ...]:
        return unique(text for row in self.rows if not self.is_baseline for text in row.flags("", no_verdict))

    @cached_property
    def label(self) -> Entry:
        return Entry(
            f"{self.name} (baseline)" if self.is_baseline else self.name, self.flags() + self.untested
        )


class Estimate(NamedTuple):
    """A contender's mean, or the first one's minus the second's."""

    metric: Metric
    interval: Interval | None
    doubt: str = ""  # why the interval cannot be relied on
    no_verdict: tuple[str, ...] = ()  # flags under which even a sure difference means nothing
    notes: tuple[str, ...] = ()
    seeds: int = 0
    ahead_for: int = 0  # how many people the first scores better on; counted where they are few

    @property
    def lead(self) -> int:
        """1 if the first is clearly better than the second, -1 if it is clearly worse, and 0 otherwise."""
        if not self.interval or self.interval.low <= 0 <= self.interval.high:
            return 0
        return 1 if merit(self.interval.estimate, self.metric) > 0 else -1

    @property
    def entry(self) -> Entry:
        if not self.interval:
            return Entry("NA", (self.doubt,))
        value, low, high = (number(own, self.metric.digits) for own in self.interval[:3])
        if self.doubt:
            return Entry(value, (*self.notes, f"no interval: {self.doubt}"), self.interval.estimate)
        return Entry(f"{value} [{low}, {high}]", self.notes, self.interval.estimate, self.interval[1:3])


def estimate(*sides: Contender) -> Estimate:
    """Of one contender or two, from the seeds, folds and recordings that both scored."""
    metric, study, notes = sides[0].metric, sides[0].rows[0].condition.study, list[str]()
    datasets = [_paired(own, metric, notes) for own in zip(*(side.sums for side in sides), strict=True)]
    if not (seeds := [seed for seed in datasets[0] if all(seed in dataset for dataset in datasets)]):
        return Estimate(metric, None, "no recording was scored by both in one seed and fold")
    sums = [[[dataset[seed][side] for seed in seeds] for dataset in datasets] for side in range(len(sides))]
    is_nested = study.nested and len(datasets) == 1
    interval = nested_interval(*(side[0] for side in sums)) if is_nested else mean_interval(*sums)
    people = [{(score.dataset, score.person) for seed in dataset for score in seed} for dataset in sums[0]]
    doubt, ahead_for = "", 0
    if any(person is None for dataset in people for _, person in dataset):
        doubt = "the measure has no scores by person"
    elif len(set().union(*people)) < interval.people:
        doubt = "its datasets hold the same people"
    elif min(map(len, people)) < MIN_PEOPLE or not isfinite(interval.high):
        doubt, own, other = FEW_PEOPLE, _by_person(sums[0]), _by_person(sums[-1])
        ahead_for = sum(merit(own[person] - other[person], metric) > 0 for person in own)
    if metric.share and len(sides) == 1:
        interval = interval._replace(low=max(interval.low, 0), high=min(interval.high, 1))
    no_verdict = unique(text for side in sides for text in side.flags(no_verdict=True))
    return Estimate(metric, interval, doubt, no_verdict, unique(notes), len(seeds), ahead_for)


def _paired(sides: Sequence[Repeats], metric: Metric, notes: list[str]) -> dict[int, list[list[Score]]]:
    """By seed, each side's pooled sums for the places that all sides have."""
    shared = [repeat for repeat in sides[0] if all(repeat in side for side in sides)]
    if len(shared) < (count := len(set().union(*sides))):
        notes.append(f"from the {len(shared)} of {count} seeds and folds that both finished")
    seeds = {}
    for seed, repeats in grouped(shared, lambda repeat: repeat[0]).items():
        folds = ([Scores({side[at][0].metric: metric}, side[at]) for at in repeats] for side in sides)
        pooled = [Scores.pooled(own).rows() for own in folds]
        places = [{score.place for score in sums} for sums in pooled]
        if (common := set.intersection(*places)) != set.union(*places):
            notes.append("from the recordings that both scored")
            pooled = [[score for score in sums if score.place in common] for sums in pooled]
        if common:
            seeds[seed] = pooled
    return seeds


def _by_person(datasets: list[list[list[Score]]]) -> dict[object, float]:
    scores = (score for seeds in datasets for sums in seeds for score in sums)
    return {who: ratio(own) for who, own in grouped(scores, lambda own: (own.dataset, own.person)).items()}


def merit(value: float, metric: Metric) -> float:
    """Higher is better."""
    return -value if metric.better == "lower" else value
