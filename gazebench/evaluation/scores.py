"""The score table: everything that a job measured, as sums that pool over recordings, people and folds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from gazebench.evaluation.metric import Metric
from gazebench.evaluation.undefined import Undefined, Value

NOT_MEASURED = Undefined("not measured")


class Score(NamedTuple):
    """A sum over one recording or, with no recording and a count of 1, a value of the whole dataset."""

    metric: str
    total: float = 0
    count: float = 1  # type: ignore[assignment]  # hides tuple.count
    dataset: str = ""
    person: str | None = None  # the unit of the split, which is a person wherever people are known
    recording: str | None = None
    label: str | None = None  # the class, in a metric that is a mean over classes
    predicted: str | None = None  # the column, in a matrix
    reason: str | None = None  # why the metric is undefined

    @property
    def place(self) -> tuple[str | None, ...]:
        """What was scored. Two models' scores with one place are a pair."""
        return self.dataset, self.person, self.recording, self.label, self.predicted, self.reason


class Scores:
    def __init__(self, declared: Mapping[str, Metric], rows: Iterable[Score]) -> None:
        self.declared = declared
        self._rows: dict[str, list[Score]] = defaultdict(list)
        for row in rows:
            self._rows[row.metric].append(row)

    @classmethod
    def pooled(cls, folds: Sequence[Scores]) -> Scores:
        """One seed's folds together. What several folds score weighs as much as it did once."""
        if len(folds) == 1:
            return folds[0]
        repeats: dict[tuple[str | None, ...], list[Score]] = defaultdict(list)
        for fold in folds:
            for row in fold.rows():
                if not fold.declared[row.metric].pools:
                    row = Score(row.metric, reason="it holds for one fold only")
                repeats[row.metric, *row.place].append(row)
        rows = (
            same[0]._replace(total=fmean([r.total for r in same]), count=fmean([r.count for r in same]))
            for same in repeats.values()
        )
        return cls({name: metric for fold in folds for name, metric in fold.declared.items()}, rows)

    def rows(self) -> list[Score]:
        return [row for rows in self._rows.values() for row in rows]

    def sums(self, name: str, dataset: str | None = None) -> list[Score]:
        """A metric's defined rows, on one of several sources or on all."""
        rows = self._rows.get(name, [])
        return [row for row in rows if row.reason is None and dataset in (None, row.dataset)]

    def reasons(self, name: str) -> list[str]:
        """Why a metric is undefined, or missing from some of the pooled folds."""
        return [row.reason for row in self._rows.get(name, []) if row.reason is not None]

    def value(self, name: str, dataset: str | None = None) -> Value:
        if sums := self.sums(name, dataset):
            return ratio(sums)
        if reasons := self.reasons(name):
            return Undefined(reasons[0])
        if name not in self.declared or not (formula := self.declared[name].formula):
            return NOT_MEASURED
        inputs = [self.value(other, dataset) for other in formula.of]
        if formula.otherwise and isinstance(inputs[0], Undefined):
            inputs = [self.value(other, dataset) for other in formula.otherwise]
        undefined = [value for value in inputs if isinstance(value, Undefined)]
        return undefined[0] if undefined else FUNCTIONS[formula.function](*inputs)

    def values(self) -> dict[str, Value]:
        """Every measured metric, and as `metric/dataset` those that several sources have sums for."""
        values: dict[str, Value] = {}
        for name, metric in self.declared.items():
            if metric.kind != "matrix" and (value := self.value(name)) != NOT_MEASURED:
                values[name] = value
                datasets = dict.fromkeys(row.dataset for row in self.sums(name))
                if len(datasets) > 1:
                    values |= {f"{name}/{dataset}": self.value(name, dataset) for dataset in datasets}
        return values


def ratio(sums: Iterable[Score]) -> float:
    """Total over count, as a mean over the labels."""
    totals: dict[str | None, float] = defaultdict(float)
    counts: dict[str | None, float] = defaultdict(float)
    for row in sums:
        totals[row.label] += row.total
        counts[row.label] += row.count
    return fmean([totals[label] / count for label, count in counts.items() if count])


def _relative_change(value: float, base: float) -> Value:
    return (value - base) / base if base > 0 else Undefined("the in-domain value is zero")


def _share_of_lead(loss: float, reference: float, baseline: float) -> Value:
    if baseline <= reference:
        return Undefined("the target's own model is no better than this baseline")
    return (loss - reference) / (baseline - reference)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "exp2": lambda bits: 2**bits,
    "nats": lambda bits: bits * math.log(2),
    "relative_change": _relative_change,
    "share_of_lead": _share_of_lead,
}
