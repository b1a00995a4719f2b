"""A sweep's jobs, grouped into conditions whose folds are pooled and whose seeds are averaged."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import dist
from statistics import fmean
from typing import Any, NamedTuple

from gazebench.evaluation.metric import DOMAINS, Metric, Role
from gazebench.evaluation.scores import NOT_MEASURED, Scores
from gazebench.evaluation.undefined import Undefined
from gazebench.report.jobs import SweepJob
from gazebench.report.words import Entry, describe, grouped, merged, number, unique
from gazebench.results.sweeps import Sweep

REPEAT_AXES = ("seed", "split.fold")
PAIR_AXES = ("dataset", "target", "direction")
JACKKNIFE = "95% intervals over people and seeds (a jackknife over people, with Student's t)"
NESTED = "95% intervals that, on a single dataset, are the paper's nested bootstrap, which is too narrow"
NO_JOB = Undefined("no job finished")


def without(params: dict[str, str], axes: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((axis, value) for axis, value in params.items() if axis not in axes)


def caveats(abouts: list[dict[str, Any]]) -> list[str]:
    """What every figure and table of these results must say."""
    found = {
        "simulated data": [about["simulated"] for about in abouts],
        "scored on validation data": [about["scored"] == "validation" for about in abouts],
    }
    return [
        text.capitalize() if all(holds) else f"Partly {text}" for text, holds in found.items() if any(holds)
    ]


def family(metric: Metric) -> str:
    return metric.family or metric.name


def is_of_stream(metric: Metric) -> bool:
    """Whether it describes a dataset's tokens, and no model."""
    return "{role}" in family(metric)


@dataclass(eq=False)
class Condition:
    """One setting on one pair of datasets, over seeds and folds."""

    study: Study
    pair: str
    jobs: list[SweepJob]
    directions: tuple[Condition, ...] = ()  # the two that it pools, if any

    def __post_init__(self) -> None:
        self.results = [job.result for job in self.jobs if job.result]
        self.first = next((job for job in self.jobs if job.result), self.jobs[0])
        self.about = self.first.about
        self.params = dict(without(self.first.params, REPEAT_AXES))
        self.setting = self.named()
        self.ways = self.directions or (self,)

    def named(self, *unsaid: str) -> str:
        """Its swept settings, apart from the datasets, these axes, and those that tell it from no other."""
        idle = [axis for axis in self.params if axis.startswith("tokenizer")]
        if self.first.reads_tokens:
            idle = ["model"] if len(self.study.token_models) == 1 else []
        params = dict(without(self.params, [*PAIR_AXES, *unsaid, *idle]))
        return describe(params) or self.about["tokenizer" if self.first.reads_tokens else "model"]

    @cached_property
    def seeds(self) -> list[tuple[Scores | None, bool]]:
        """Each seed's pooled folds, and whether they all finished."""
        if self.directions:
            return [seed for direction in self.directions for seed in direction.seeds]
        seeds = []
        for _, jobs in sorted(grouped(self.jobs, lambda job: job.repeat[0]).items()):
            folds = [job.result.scores for job in jobs if job.result]
            seeds.append((Scores.pooled(folds) if folds else None, len(folds) == len(jobs)))
        return seeds

    @cached_property
    def flags(self) -> list[tuple[str, str]]:
        """Each flag's name and message."""
        found = []
        raised = (flag for result in self.results for flag in result.flags.items())
        for name, same in grouped(raised, lambda flag: flag[0]).items():
            some = "" if len(same) == len(self.results) else "In some seeds or folds: "
            found += [(name, some + text) for text in unique(merged(text for _, text in same).values())]
        return found

    @cached_property
    def alphabet(self) -> str:
        """Equal where the same tokens are scored."""
        parts = ("tokenizer", "event_interface", "target_event_interface", "min_events")
        return repr([self.first.config.get(part) for part in parts])


class Row(NamedTuple):
    """A condition on its source, on its target or, with no role, on both."""

    condition: Condition
    label: str
    role: Role | None = None
    dataset: str | None = None  # one of several sources

    def name(self, metric: Metric) -> str:
        """The metric's name here, or "" where it belongs to the other dataset."""
        if self.role and metric.family:
            return metric.family.format(role=self.role, domain=DOMAINS[self.role])
        role = metric.role or ("target" if self.condition.about["target"] else "source")
        return metric.name if role == (self.role or role) and not (self.dataset and role == "target") else ""

    def mean(self, metric: Metric) -> Entry:
        ways = [self._replace(condition=way).mean(metric).value for way in self.condition.directions]
        if ways.count(None) == 1:  # or the pooled value would be one direction's under another name
            return Entry("NA", ("one direction has no value",))
        return mean([self], metric)

    def flags(self, pattern: str = "", no_verdict: bool = False) -> tuple[str, ...]:
        """The messages of the flags whose names match `pattern`, or of those that forbid a verdict."""
        return tuple(
            text
            for way in self.condition.ways
            for name, text in way.flags
            if re.match(pattern, name) and not (self.role == "source" and name.startswith("target_"))
            if not no_verdict or any(name in result.no_verdict for result in way.results)
        )

    def untested(self, metric: Metric) -> Iterator[str]:
        """Says so where the folds that ran leave people out, and more folds would test them."""
        role = self.role or metric.role or "source"
        for way in self.condition.ways:
            folds = {result.about["fold"]: result for result in way.results}.values()
            sums = [score for fold in folds for score in fold.scores.sums(self.name(metric)) if score.person]
            seen = any(f"{role}_seen" in fold.flags for fold in folds)  # whom no fold can test
            if not sums or seen or len({job.repeat[1] for job in way.jobs}) == way.about["folds"]:
                continue
            people, dataset = (
                len({(score.dataset, score.person) for score in sums}),
                way.results[0].datasets[role],
            )
            held_out = sum(fold.datasets[role]["sides"][way.about["scored"]]["groups"] for fold in folds)
            # A measure with folds of its own scores more people than the split holds out.
            if people <= held_out and people < dataset["people"] and dataset["sides"]["train"]["groups"]:
                tested = f"{people} of the {dataset['people']} {dataset['unit']}s of {way.about[role]}"
                yield f"The folds tested only {tested}. split.fold=all tests them all."


def mean(rows: Sequence[Row], metric: Metric, spread: bool = True) -> Entry:
    """Over datasets, then seeds. A seed that lacks a dataset is left out: it might lack the hardest."""
    names, values, reasons, notes = [row.name(metric) for row in rows], [], [], []
    for seed in zip(*(row.condition.seeds for row in rows), strict=False):
        found = []
        for row, name, (scores, whole) in zip(rows, names, seed, strict=True):
            found.append(scores.value(name, row.dataset) if scores else NO_JOB)
            notes += ["some folds did not finish"] if scores and not whole else []
            if scores and scores.reasons(name) and scores.sums(name):
                notes.append(f"some folds or sources have no value ({scores.reasons(name)[0]})")
        if undefined := [value.reason for value in found if isinstance(value, Undefined)]:
            reasons.append(undefined[0])
        else:
            values.append(fmean(found))  # type: ignore[arg-type]
    if not values:
        if set(reasons) == {NOT_MEASURED.reason}:
            return Entry()
        return Entry("missing" if set(reasons) == {NO_JOB.reason} else "NA", unique(reasons))
    if reasons:
        seeds = f"{len(values)} of {len(values) + len(reasons)} seeds"
        notes.insert(0, f"from {seeds} (otherwise {'; '.join(unique(reasons))})")
    value, degrees = fmean(values), len(values) - (0 if rows[0].condition.study.population else 1)
    std = dist(values, [value] * len(values)) / max(degrees, 1) ** 0.5
    entry = Entry(number(value, metric.digits), unique(notes), value)
    # Most streams do not depend on the seed, and a column of zero deviations hides those that do.
    if not spread or std < 1e-9:
        return entry
    return entry._replace(text=f"{entry.text} ± {number(std, metric.digits)}", bar=(value - std, value + std))


def alphabets_differ(rows: Iterable[Row]) -> bool:
    """Whether settings on one pair of datasets have tokens that mean different things."""
    finished = (row.condition for row in rows if row.condition.results and row.condition.first.reads_tokens)
    pairs = grouped(finished, lambda found: found.pair).values()
    return any(same[0].alphabet != other.alphabet for same in pairs for other in same)


class Study:
    def __init__(self, sweep: Sweep, jobs: list[SweepJob]) -> None:
        self.sweep, self.jobs = sweep, jobs
        self.nested = sweep.report.get("bootstrap") == "nested"
        self.intervals = NESTED if self.nested else JACKKNIFE
        self.population = bool(sweep.report.get("population_std"))
        self.caveats = caveats([job.about for job in jobs])
        self.results = [job.result for job in jobs if job.result]
        self.declared = {name: metric for result in self.results for name, metric in result.declared.items()}
        self.answers = self.families(lambda metric: metric.kind == "answer")
        self.token_models = {job.params.get("model") for job in jobs if job.reads_tokens}
        repeats = grouped(jobs, lambda job: without(job.params, REPEAT_AXES)).values()
        self.conditions = [Condition(self, self._pair(same[0], "→"), same) for same in repeats]
        # A dataset against its own copy, say, has one name for both directions.
        for twins in grouped(self.conditions, lambda found: (found.setting, found.pair)).values():
            for twin in twins if len(twins) > 1 else []:
                twin.pair += (
                    f" ({describe({axis: twin.params[axis] for axis in twin.params if axis in PAIR_AXES})})"
                )
        settings = grouped(self.conditions, lambda found: found.setting).values()
        self.with_pooled = [found for same in settings for found in self._with_both_directions(same)]

    def families(self, keep: Callable[[Metric], bool]) -> list[Metric]:
        """The declared metrics, with twins on the source and the target counted once."""
        return [twins[0] for twins in grouped(filter(keep, self.declared.values()), family).values()]

    def read_against(self, metric: Metric) -> Metric:
        """The metric that it stands beside, or itself. A baseline that names none has its table's first."""
        if metric.beside in self.declared or metric.kind != "baseline":
            return self.declared.get(metric.beside or "", metric)
        peers = (
            own for own in self.declared.values() if (own.table, own.role) == (metric.table, metric.role)
        )
        return next((peer for peer in peers if peer.kind != "baseline"), metric)

    def beside(self, metric: Metric) -> list[Metric]:
        """Its baselines and companions."""
        return self.families(lambda own: family(self.read_against(own)) == family(metric) != family(own))

    def rows(self, metrics: Sequence[Metric]) -> list[Row]:
        """A row for each dataset where all metrics have twins, and for each pair otherwise."""
        if not all(metric.family for metric in metrics):
            return [row for found in self.with_pooled for row in _each_source(Row(found, found.pair))]
        of_stream, rows = all(map(is_of_stream, metrics)), []
        for same in grouped(self.with_pooled, lambda found: found.setting).values():
            seen: dict[str, list[Row]] = {}
            for role, found in ((role, found) for role in DOMAINS for found in same if found.about[role]):
                if (is_alone := of_stream or role == "source") and found.directions:
                    continue
                row = Row(found, found.about[role] if is_alone else found.pair, role)
                # Every target's job repeats the source's values, and a stream is the same in either role.
                known = seen.setdefault(row.label, [])
                if not any(
                    all(row.mean(own).text == twin.mean(own).text for own in metrics) for twin in known
                ):
                    label = f"{row.label} ({role} of {found.pair})" if known else row.label
                    rows += _each_source(row._replace(label=label))
                    known.append(row)
        return rows

    def _pair(self, job: SweepJob, arrow: str) -> str:
        label = f" {arrow} ".join(filter(None, [job.about["source"], job.about["target"]]))
        among_real = job.about["simulated"] and "Simulated data" not in self.caveats
        return f"{label} (simulated)" if among_real else label

    def _with_both_directions(self, conditions: list[Condition]) -> Iterator[Condition]:
        def datasets(condition: Condition) -> Hashable:
            if "direction" in self.sweep.axes:
                return without(condition.params, ["direction"])
            return frozenset([condition.about["source"], condition.about["target"]])

        for ways in grouped(conditions, datasets).values():
            yield from ways
            if len(ways) == 2 and ways[0].about["source"] == ways[1].about["target"]:
                yield Condition(
                    self, self._pair(ways[0].first, "↔"), ways[0].jobs + ways[1].jobs, tuple(ways)
                )


def _each_source(row: Row) -> list[Row]:
    sources = row.condition.about.get("sources", [])
    if len(sources) < 2 or row.role == "target" or row.condition.directions:
        return [row]
    return [row, *(row._replace(label=f"{name} (in {row.label})", dataset=name) for name in sources)]
