"""Settings and baselines in the order of the metric that answers the sweep's question."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from statistics import mode

from gazebench.evaluation.metric import Metric
from gazebench.report.paired import Contender, estimate, merit
from gazebench.report.study import PAIR_AXES, Condition, Row, Study, alphabets_differ, family, mean, without
from gazebench.report.words import Entry, describe, grouped

MAX_INTERVALS = 60  # rows of a ranking
TASK_AXES = ("dataset.", "target.", "split.", "eval")  # they change what is scored, so scores do not compare


@dataclass(eq=False)
class Ranking:
    study: Study
    source: str | None  # None is the mean over all sources
    task: str  # the swept settings that change what is scored
    metric: Metric
    rows: dict[str, list[Row]]  # each setting's, with the same datasets in the same order

    def __post_init__(self) -> None:
        self.labels = [row.label for row in next(iter(self.rows.values()))]
        self.columns = self._scored(self.metric)
        self.datasets = [self.labels[column] for column in self.columns]
        source = f"with {self.source} as the source" if self.source else "over all sources"
        self.conditions = ", ".join(filter(None, [source, self.task]))
        self.title = f"{self.metric.title}, {self.conditions}"
        self.mixes_alphabets = self.metric.per_token and alphabets_differ(chain(*self.rows.values()))
        # Regret on different tokens is still the paper's comparison, but their plain losses say nothing.
        self.has_gaps = not (self.mixes_alphabets and self.metric.loss)
        beside = [metric for metric in self.study.beside(self.metric) if self._scored(metric)]
        self.companions = [metric for metric in beside if metric.kind != "baseline"]
        # A cost is taken on the ranked datasets that have it, or else on the others.
        costs = {cost: self._scored(cost) for cost in self.study.families(lambda own: own.kind == "cost")}
        self.costs = {cost: sorted({*own} & {*self.columns}) or own for cost, own in costs.items() if own}
        self.swept, common = self._measured(self.metric), []
        self.controls = []  # baselines that depend on the setting, such as its untrained model
        for metric in (metric for metric in beside if metric.kind == "baseline"):
            if _agree(measured := self._measured(metric)):
                common.append(max(measured, key=_extent))
            else:
                self.controls.append(metric)
        self.contenders, self.on_fewer_people = best_first(self.swept + common, self.metric)
        self.ranked = [contender for contender in self.contenders if contender.mean.value is not None]

    def other(self, contender: Contender, metric: Metric) -> Entry:
        """Another metric of a contender. A baseline has one where that has a baseline of the same title."""
        rows = [self.rows[contender.setting][column] for column in self.costs.get(metric, self.columns)]
        twins = (twin for twin in self.study.beside(metric) if twin.title == contender.name)
        own = next(twins, None) if contender.is_baseline else metric
        return mean(rows, own, spread=False) if own else Entry()

    def _measured(self, metric: Metric) -> list[Contender]:
        return [
            Contender(name, metric, [rows[at] for at in self.columns]) for name, rows in self.rows.items()
        ]

    def _scored(self, metric: Metric) -> list[int]:
        datasets = enumerate(zip(*self.rows.values(), strict=True))
        return [at for at, rows in datasets if any(row.mean(metric).value is not None for row in rows)]


def best_first(contenders: Iterable[Contender], metric: Metric) -> tuple[list[Contender], list[Contender]]:
    """All of them, and those that were scored on fewer people. Such a one stands where its paired difference
    from the best of the rest puts it, since its own mean also says how easy those people were.
    """
    ordered = sorted(
        contenders, key=lambda own: (own.mean.value is None, -merit(own.mean.value or 0, metric))
    )
    if not (scored := [own for own in ordered if own.mean.value is not None]):
        return ordered, []
    anchor = max(scored, key=lambda own: len(own.people))
    paired = {
        own: (anchor.mean.value or 0) + gap.estimate
        for own in scored
        if own.people < anchor.people and (gap := estimate(own, anchor).interval)
    }
    scored.sort(key=lambda own: -merit(paired.get(own, own.mean.value or 0), metric))
    return scored + ordered[len(scored) :], list(paired)


def _extent(contender: Contender) -> float:
    return sum(score.count for repeats in contender.sums for sums in repeats.values() for score in sums)


def _agree(baselines: list[Contender]) -> bool:
    """Whether settings share a baseline: it has one value wherever they scored the same data."""
    totals = [
        ((column, repeat, sum(score.count for score in sums)), sum(score.total for score in sums))
        for baseline in baselines
        for column, repeats in enumerate(baseline.sums)
        for repeat, sums in repeats.items()
    ]
    last, measured = dict(totals), [baseline for baseline in baselines if any(baseline.sums)]
    is_one_settings = len(measured) == 1 < len(baselines)
    return not is_one_settings and all(abs(last[data] - total) < 1e-6 for data, total in totals)


def rankings(study: Study, by: Metric | None = None) -> list[Ranking]:
    """For each task, one for each source, after one over all of them where there are several."""
    axes = [axis for axis in study.sweep.axes if axis.startswith(TASK_AXES) or _is_task_variant(study, axis)]
    others, found = set(study.sweep.axes) - set(axes), []
    for task, conditions in grouped(study.conditions, lambda own: without(own.params, others)).items():
        if not (metric := by or _answer(study, conditions)):
            continue
        sources: dict[str | None, list[Condition]] = grouped(conditions, _source)
        # Bits per token on different datasets have no mean worth giving.
        overall = {None: conditions} if len(sources) > 1 and not metric.per_token else {}
        for source, own in (overall | sources).items():
            # A search may not have tried every setting on every dataset.
            alike = grouped(_rows(own, axes, metric), lambda setting: tuple(row.label for row in setting[1]))
            found += [Ranking(study, source, describe(dict(task)), metric, dict(r)) for r in alike.values()]
    return [ranking for ranking in found if ranking.columns]


def leading(rankings: list[Ranking]) -> list[Ranking]:
    """Those over all sources where no dataset is in that mean twice, and each source's otherwise."""

    def can_lead(ranking: Ranking) -> bool:
        datasets = [row.condition.about[row.role or "source"] for row in ranking.swept[0].rows]
        return not ranking.source and len(set(datasets)) == len(datasets)

    return list(filter(can_lead, rankings)) or [ranking for ranking in rankings if ranking.source]


def _answer(study: Study, conditions: list[Condition]) -> Metric | None:
    if (objective := study.sweep.objective) and objective.metric in study.declared:
        return study.declared[objective.metric]._replace(family=None, better=objective.better)
    answers = [found.about["answer"] for found in conditions if found.results and found.about["answer"]]
    return next((metric for metric in study.answers if answers and family(metric) == mode(answers)), None)


def _is_task_variant(study: Study, axis: str) -> bool:
    """Whether the axis is a `variant` that changes what is scored."""

    def task(condition: Condition) -> str:
        config = condition.first.config
        return repr([*map(config.get, ("dataset", "target", "eval")), config["split"] | {"fold": 0}])

    finished = [condition for condition in study.conditions if condition.results and axis == "variant"]
    families = grouped(finished, lambda found: without(found.params, [axis]))
    return any(len(set(map(task, same))) > 1 for same in families.values())


def _source(condition: Condition) -> str:
    source = condition.about["source"]
    is_copy = source == condition.about["target"] and condition.params.get("direction") == "reverse"
    return f"{source} (reverse)" if is_copy else source


def _target_is_source(condition: Condition) -> bool:
    """Then its score on the target is the source's own again."""
    same_events = condition.about["event_interface"] == condition.about["target_event_interface"]
    data = [result.provenance["data"] for result in condition.results[:1]]
    return same_events and any(own["source"] == own.get("target") for own in data)


def _rows(conditions: list[Condition], axes: list[str], metric: Metric) -> Iterator[tuple[str, list[Row]]]:
    """Each setting's name and datasets. `axes` are those of the task."""
    copies = {found.pair for found in conditions if metric.family and _target_is_source(found)}
    for same in grouped(conditions, lambda found: without(found.params, [*PAIR_AXES, *axes])).values():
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
        yield same[0].named(*axes), rows
