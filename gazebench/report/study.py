"""A sweep's jobs, grouped into conditions whose folds are pooled and whose seeds are averaged."""

import re
import statistics
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from gazebench.evaluation.metric import DOMAINS, Metric, Role
from gazebench.evaluation.scores import Scores
from gazebench.evaluation.undefined import Undefined, Value
from gazebench.report.jobs import SweepJob
from gazebench.results.sweeps import Sweep

REPEAT_AXES = ("seed", "split.fold")
PAIR_AXES = ("dataset", "target", "direction")
STRIDE, CONTEXT = "tokenizer.delta_stride_ms", "model.context_len"
LABELS = {"tokenizer": "{}", "variant": "{}", STRIDE: "stride {} ms", CONTEXT: "context {}"}
JACKKNIFE = "95% intervals over people and seeds (a jackknife over people, with Student's t)"
NESTED = "95% intervals that, on a single dataset, are the paper's nested bootstrap, which is too narrow"
NO_JOB = Undefined("no job finished")
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def unique(items: Iterable[K]) -> tuple[K, ...]:
    return tuple(dict.fromkeys(items))


def without(params: dict[str, str], axes: Iterable[str]) -> tuple[tuple[str, str], ...]:
    return tuple((axis, value) for axis, value in params.items() if axis not in axes)


def describe(params: Iterable[tuple[str, str]]) -> str:
    """Such as `ang_delta, stride 80 ms, grid=[12,9]`. Numbers that a search drew are rounded."""
    labels = []
    for axis, value in sorted(params, key=lambda param: param[0] != "tokenizer"):
        value = re.sub(r"^-?\d+\.\d{10,}(e-?\d+)?$", lambda drawn: f"{float(drawn[0]):.6g}", value)
        labels.append(
            LABELS[axis].format(value) if axis in LABELS else f"{re.sub('^tokenizer[./]', '', axis)}={value}"
        )
    return ", ".join(labels)


def caveats(abouts: list[dict[str, Any]]) -> list[str]:
    """What every figure and table of these results must say."""
    found = {
        "simulated data": [about["simulated"] for about in abouts],
        "scored on validation data": [about["scored"] == "validation" for about in abouts],
    }
    return [
        text.capitalize() if all(holds) else f"Partly {text}" for text, holds in found.items() if any(holds)
    ]


class Mean(NamedTuple):
    value: float | None
    std: float | None = None  # over seeds; None for a single one
    notes: tuple[str, ...] = ()  # why there is no value, or what it leaves out


def over_seeds(values: Sequence[Value], population: bool, notes: Iterable[str] = ()) -> Mean:
    numbers = [value for value in values if not isinstance(value, Undefined)]
    reasons = unique(value.reason for value in values if isinstance(value, Undefined))
    if not numbers:
        return Mean(None, notes=reasons)
    if reasons:
        notes = [f"from {len(numbers)} of {len(values)} seeds (otherwise {'; '.join(reasons)})", *notes]
    mean, degrees = statistics.fmean(numbers), len(numbers) if population else len(numbers) - 1
    std = (sum((number - mean) ** 2 for number in numbers) / degrees) ** 0.5 if len(numbers) > 1 else None
    return Mean(mean, std, unique(notes))


@dataclass(eq=False)
class Condition:
    """One setting on one pair of datasets, over seeds and folds."""

    setting: str
    pair: str
    jobs: list[SweepJob]
    population: bool  # whether deviations are the population's
    directions: tuple["Condition", ...] = ()  # the two that it pools, if any

    def __post_init__(self) -> None:
        self.finished = [job for job in self.jobs if job.result]
        self.first = (self.finished or self.jobs)[0]
        self.about = self.first.about
        self.params = dict(without(self.first.params, REPEAT_AXES))
        results = [job.result for job in self.jobs if job.result]
        self.no_verdict = {name for result in results for name in result.no_verdict}
        self.flags: dict[str, list[str]] = {}  # the message of each job that raised one
        for name, text in (flag for result in results for flag in result.flags.items()):
            self.flags.setdefault(name, []).append(text)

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
    def alphabet(self) -> str:
        """Equal where a token means the same."""
        parts = ("tokenizer", "event_interface", "target_event_interface")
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

    def values(self, metric: Metric) -> list[Value]:
        name = self.name(metric)
        return [scores.value(name, self.dataset) if scores else NO_JOB for scores, _ in self.condition.seeds]

    def mean(self, metric: Metric) -> Mean:
        ways = [self._replace(condition=way).mean(metric).value for way in self.condition.directions]
        if ways.count(None) == 1:  # or the pooled value would be one direction's under another name
            return Mean(None, notes=("one direction has no value",))
        return over_seeds(self.values(metric), self.condition.population, self.fold_notes(metric))

    def fold_notes(self, metric: Metric) -> Iterator[str]:
        name = self.name(metric)
        for scores, whole in self.condition.seeds:
            if scores and not whole:
                yield "some folds did not finish"
            if scores and (reasons := scores.reasons(name)) and scores.sums(name):
                yield f"some folds or sources have no value ({reasons[0]})"

    def concerns(self, flag: str) -> bool:
        return not (self.role == "source" and flag.startswith("target_"))


def alphabets_differ(rows: Iterable[Row]) -> bool:
    """Whether settings on one pair of datasets have tokens that mean different things."""
    pairs = grouped((row.condition for row in rows if row.condition.finished), lambda found: found.pair)
    return any(same[0].alphabet != other.alphabet for same in pairs.values() for other in same)


def family(metric: Metric) -> str:
    return metric.family or metric.name


def is_of_stream(metric: Metric) -> bool:
    """Whether it describes a dataset's tokens, and no model."""
    return "{role}" in (metric.family or "")


class Study:
    def __init__(self, sweep: Sweep, jobs: list[SweepJob]) -> None:
        self.sweep, self.jobs = sweep, jobs
        self.nested = sweep.report.get("bootstrap") == "nested"
        self.intervals = NESTED if self.nested else JACKKNIFE
        self.population = bool(sweep.report.get("population_std"))
        self.caveats = caveats([job.about for job in jobs])
        self.results = [job.result for job in jobs if job.result]
        self.failed = sum(job.status == "failed" for job in jobs)
        self.declared = {name: metric for result in self.results for name, metric in result.declared.items()}
        self.answers = self.families(lambda metric: metric.kind == "answer")
        self.conditions = []
        for params, same in grouped(jobs, lambda job: without(job.params, REPEAT_AXES)).items():
            setting = describe(without(dict(params), PAIR_AXES)) or same[0].representation
            self.conditions.append(Condition(setting, self._pair(same[0], "→"), same, self.population))
        # A dataset against its own copy, say, has one name for both directions.
        for twins in grouped(self.conditions, lambda found: (found.setting, found.pair)).values():
            for twin in twins if len(twins) > 1 else []:
                twin.pair += f" ({describe(param for param in twin.params.items() if param[0] in PAIR_AXES)})"
        settings = grouped(self.conditions, lambda found: found.setting).values()
        self.with_pooled = [found for same in settings for found in self._with_both_directions(same)]

    def families(self, keep: Callable[[Metric], bool]) -> list[Metric]:
        """The declared metrics, with twins on the source and the target counted once."""
        return [twins[0] for twins in grouped(filter(keep, self.declared.values()), family).values()]

    def read_against(self, metric: Metric) -> Metric:
        """The metric that it stands beside, or itself. A baseline that names none has its table's first."""
        if metric.beside in self.declared or metric.kind != "baseline":
            return self.declared.get(metric.beside or "", metric)
        others = (other for other in self.declared.values() if other.kind != "baseline")
        return next(
            (other for other in others if (other.table, other.role) == (metric.table, metric.role)), metric
        )

    def beside(self, metric: Metric) -> list[Metric]:
        """Its baselines and companions."""
        return self.families(
            lambda other: family(self.read_against(other)) == family(metric) != family(other)
        )

    def rows(self, metrics: Sequence[Metric]) -> list[Row]:
        """A row for each dataset where all metrics have twins, and for each pair otherwise."""
        if not all(metric.family for metric in metrics):
            return [row for found in self.with_pooled for row in _each_source(Row(found, found.pair))]
        of_stream, rows = all(map(is_of_stream, metrics)), []
        for same in grouped(self.with_pooled, lambda found: found.setting).values():
            seen: dict[str, list[Any]] = {}
            for role, found in ((role, found) for role in DOMAINS for found in same if found.about[role]):
                if found.directions and (of_stream or role == "source"):
                    continue
                label = found.about[role] if of_stream or role == "source" else found.pair
                row = Row(found, label, role)
                # Every target's job repeats the source's values, and a stream is the same in either role.
                values = [(value := row.mean(metric).value) and round(value, 9) for metric in metrics]
                if values not in (known := seen.setdefault(label, [])):
                    rows += _each_source(
                        row._replace(label=f"{label} ({role} of {found.pair})") if known else row
                    )
                    known.append(values)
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
                pair, jobs = self._pair(ways[0].first, "↔"), ways[0].jobs + ways[1].jobs
                yield Condition(ways[0].setting, pair, jobs, self.population, tuple(ways))


def _each_source(row: Row) -> list[Row]:
    sources = row.condition.about.get("sources", [])
    if len(sources) < 2 or row.role == "target" or row.condition.directions:
        return [row]
    return [row, *(row._replace(label=f"{name} (in {row.label})", dataset=name) for name in sources)]
