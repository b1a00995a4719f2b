"""Settings and baselines in the order of the metric that answers the sweep's question."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode

from gazebench.evaluation.metric import Metric
from gazebench.report.paired import Contender, Estimate, estimate, merit
from gazebench.report.study import (
    PAIR_AXES,
    Condition,
    Mean,
    Row,
    Study,
    alphabets_differ,
    describe,
    family,
    grouped,
    without,
)

MAX_INTERVALS = 60  # rows of a ranking
TASK_AXES = ("dataset.", "target.", "split.", "eval")  # they change what is scored, so scores do not compare
ALL_SOURCES = "all sources"


@dataclass(eq=False)
class Ranking:
    study: Study
    source: str
    task: str  # the swept settings that change what is scored
    metric: Metric
    rows: dict[str, list[Row]]  # each setting's, with the same datasets in the same order

    def __post_init__(self) -> None:
        self.labels = [row.label for row in next(iter(self.rows.values()))]
        self.columns = self._scored(self.metric)
        self.datasets = [self.labels[column] for column in self.columns]
        self.swept = self._measured(self.metric)
        self.conditions = ", ".join(filter(None, [f"trained on {self.source}", self.task]))
        self.title = f"{self.metric.title}, {self.conditions}"
        beside = self.study.beside(self.metric)
        self.companions = [metric for metric in beside if metric.kind != "baseline" and self._scored(metric)]
        self._baselines = {metric: self._measured(metric) for metric in beside if metric.kind == "baseline"}
        # Baselines that depend on the setting, such as its untrained model, are no rows of their own.
        self.controls = [metric for metric, own in self._baselines.items() if not _agree(own)]
        self._estimates: dict[tuple[Contender, ...], Estimate] = {}

    def estimate(self, *contenders: Contender) -> Estimate:
        if contenders not in self._estimates:
            self._estimates[contenders] = estimate(contenders, self.study.nested)
        return self._estimates[contenders]

    @property
    def has_intervals(self) -> bool:
        return any(self.estimate(contender).bounds for contender in self.ranked[:1])

    @cached_property
    def costs(self) -> dict[Metric, list[int]]:
        """Each cost's columns: the ranked datasets that have it, or else the others."""
        scored = {
            cost: self._scored(cost) for cost in self.study.families(lambda metric: metric.kind == "cost")
        }
        return {cost: sorted({*own} & {*self.columns}) or own for cost, own in scored.items() if own}

    def cost(self, contender: Contender, metric: Metric) -> Mean:
        """Another metric of a contender. A baseline has one where that has a baseline of the same title."""
        rows = next(rows for rows in self.rows.values() if contender.rows[0] in rows)
        rows = [rows[column] for column in self.costs.get(metric, self.columns)]
        if not contender.is_baseline:
            return Contender("", metric, rows).mean
        twins = [twin for twin in self.study.beside(metric) if twin.title == contender.metric.title]
        return Contender("", twins[0], rows).mean if twins else Mean(None)

    @cached_property
    def contenders(self) -> list[Contender]:
        """The settings and the baselines that are the same for all, the best first."""
        common = []
        for metric, own in self._baselines.items():
            if metric not in self.controls:
                fullest = max(own, key=lambda baseline: sum(map(len, baseline.sums)))
                common.append(replace(fullest, name=metric.title))
        return best_first(self.swept + common, self.metric)

    @cached_property
    def ranked(self) -> list[Contender]:
        return [contender for contender in self.contenders if contender.mean.value is not None]

    @cached_property
    def mixes_alphabets(self) -> bool:
        return self.metric.per_token and alphabets_differ(itertools.chain(*self.rows.values()))

    def _measured(self, metric: Metric) -> list[Contender]:
        return [
            Contender(name, metric, [rows[index] for index in self.columns])
            for name, rows in self.rows.items()
        ]

    def _scored(self, metric: Metric) -> list[int]:
        return [
            column
            for column in range(len(self.labels))
            if any(rows[column].mean(metric).value is not None for rows in self.rows.values())
        ]


def best_first(contenders: list[Contender], metric: Metric | None = None) -> list[Contender]:
    def order(contender: Contender) -> tuple[bool, float]:
        return contender.mean.value is None, -merit(contender.mean.value or 0, metric or contender.metric)

    return sorted(contenders, key=order)


def _agree(baselines: list[Contender]) -> bool:
    """Whether all settings gave a baseline the same value in each dataset, seed and fold."""
    values: dict[object, float] = {}
    for baseline in baselines:
        for column, repeats in enumerate(baseline.sums):
            for repeat, sums in repeats.items():
                total = sum(score.total for score in sums.rows())
                if abs(values.setdefault((column, repeat), total) - total) > 1e-6:
                    return False
    return True


def rankings(study: Study, by: Metric | None = None) -> list[Ranking]:
    """For each task, one for each source, after one over all of them where there are several."""
    axes = [axis for axis in study.sweep.axes if axis.startswith(TASK_AXES) or _is_task_variant(study, axis)]
    others = set(study.sweep.axes) - set(axes)
    found = []
    for task, conditions in grouped(study.conditions, lambda found: without(found.params, others)).items():
        if not (metric := by or _answer(study, conditions)):
            continue
        sources = grouped(conditions, _source)
        for source, own in ({ALL_SOURCES: conditions} | sources if len(sources) > 1 else sources).items():
            # A search may not have tried every setting on every dataset.
            alike = grouped(_rows(own, axes, metric), lambda setting: tuple(row.label for row in setting[1]))
            found += [Ranking(study, source, describe(task), metric, dict(rows)) for rows in alike.values()]
    return [ranking for ranking in found if ranking.columns]


def _answer(study: Study, conditions: list[Condition]) -> Metric | None:
    if (objective := study.sweep.objective) and objective.metric in study.declared:
        return study.declared[objective.metric]._replace(family=None, better=objective.better)
    answers = [found.about["answer"] for found in conditions if found.finished and found.about["answer"]]
    return next((metric for metric in study.answers if answers and family(metric) == mode(answers)), None)


def leading(rankings: list[Ranking]) -> list[Ranking]:
    """Those over all sources where that mean has a verdict to give, and each source's otherwise."""

    def can_lead(ranking: Ranking) -> bool:
        datasets = [row.condition.about[row.role or "source"] for row in ranking.swept[0].rows]
        return not ranking.metric.per_token and len(set(datasets)) == len(datasets)

    overall = [ranking for ranking in rankings if ranking.source == ALL_SOURCES and can_lead(ranking)]
    return overall or [ranking for ranking in rankings if ranking.source != ALL_SOURCES]


def _is_task_variant(study: Study, axis: str) -> bool:
    """Whether the axis is a `variant` that changes what is scored."""

    def task(condition: Condition) -> str:
        config = condition.first.config
        return repr(
            [config.get(part) for part in ("dataset", "target", "eval")] + [config["split"] | {"fold": 0}]
        )

    finished = [condition for condition in study.conditions if condition.finished and axis == "variant"]
    families = grouped(finished, lambda found: without(found.params, [axis]))
    return any(len(set(map(task, same))) > 1 for same in families.values())


def _source(condition: Condition) -> str:
    source = condition.about["source"]
    is_copy = source == condition.about["target"] and condition.params.get("direction") == "reverse"
    return f"{source} (reverse)" if is_copy else source


def _target_is_source(condition: Condition) -> bool:
    """Then its score on the target is the source's own again."""
    if not (result := condition.first.result):
        return False
    same_events = result.about["event_interface"] == result.about["target_event_interface"]
    return same_events and result.provenance["data"]["source"] == result.provenance["data"].get("target")


def _rows(
    conditions: list[Condition], task_axes: list[str], metric: Metric
) -> Iterator[tuple[str, list[Row]]]:
    copies = {found.pair for found in conditions if metric.family and _target_is_source(found)}
    for params, same in grouped(
        conditions, lambda found: without(found.params, [*PAIR_AXES, *task_axes])
    ).items():
        rows, sources = [], grouped(same, _source)
        for source, own in sources.items():
            # Every target's job repeats the source's own score, so any one of them fills a seed and fold.
            repeats = grouped((job for found in own for job in found.jobs), lambda job: job.repeat)
            jobs = [min(twins, key=lambda job: job.result is None) for twins in repeats.values()]
            merged = own[0] if jobs == own[0].jobs else replace(own[0], jobs=jobs)
            rows.append(Row(merged, f"{source} (source)", "source"))
            for found in own:
                if (target := found.about["target"]) and found.pair not in copies:
                    plain = len(sources) == 1 and found.pair.endswith(target)
                    rows.append(Row(found, target if plain else found.pair, "target"))
        yield describe(params) or same[0].first.representation, rows
