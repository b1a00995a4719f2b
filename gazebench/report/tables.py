"""The tables that follow from the declarations: means over seeds, rankings and paired differences."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gazebench.evaluation.metric import Metric
from gazebench.report import cautions
from gazebench.report.paired import Contender, Estimate, merit
from gazebench.report.ranking import ALL_SOURCES, MAX_INTERVALS, Ranking
from gazebench.report.study import Row, Study, alphabets_differ, grouped, is_of_stream, unique
from gazebench.report.table import MINUS, Noted, Table, file_name, heading, shown

MAX_COLUMNS, MAX_RANKINGS, MAX_COMPARISONS = 9, 12, 500
ALPHABETS = "Values per token do not rank settings whose tokens differ."
UNCORRECTED = "Intervals are not corrected for the number of comparisons."


def metric_tables(study: Study, declared: list[Metric]) -> Iterator[Table]:
    """The main metrics of one declared table, then its details. Baselines stay with their metric."""
    if not (metrics := [metric for metric in declared if metric.kind != "matrix" and metric.pools]):
        return
    rows, title, by_dataset = study.rows(metrics), metrics[0].table, all(metric.family for metric in metrics)
    leads = grouped(study.families(metrics.__contains__) if by_dataset else metrics, study.read_against)
    main = [lead for lead in leads if lead.kind != "detail" and not lead.point] or list(leads)
    for part in (main, [lead for lead in leads if lead not in main]):
        pages: list[list[Metric]] = []
        for columns in (leads[lead] for lead in part):
            if not pages or len(pages[-1]) + len(columns) > MAX_COLUMNS:
                pages.append([])
            pages[-1] += columns
        for columns in pages:
            header = ["Setting", "Dataset" if by_dataset else "Transfer"]
            header += [heading(metric, with_role=not by_dataset) for metric in columns]
            table = Table(file_name(title), title, "", header, metrics=columns, folded=part is not main)
            if table.folded:
                table.name, table.title = f"{table.name}_details", f"{title.partition(':')[0]}, details"
            table.title += "" if columns is pages[0] else ", continued"
            yield _filled(table, rows)


def terms(metrics: Sequence[Metric]) -> dict[str, str]:
    """Titles with one meaning are explained together."""
    meanings = grouped((metric for metric in metrics if metric.meaning), lambda metric: metric.meaning)
    return {", ".join(unique(metric.title for metric in same)): meaning for meaning, same in meanings.items()}


def _filled(table: Table, rows: list[Row]) -> Table:
    absent: dict[str, list[Row]] = {}
    for row in rows:
        entries = [shown(row.mean(metric), metric.digits) for metric in table.metrics]
        if all(entry.text in ("", "NA") for entry in entries):
            for reason in dict.fromkeys(note for entry in entries for note in entry.notes):
                absent.setdefault(reason, []).append(row)
        else:
            table.add([named(row, table.metrics), row.label, *entries], bool(row.condition.directions))
    for reason, left_out in absent.items():
        kept = {row[1][0] for row in table.rows}
        names = (row.condition.setting if row.label in kept else row.label for row in left_out)
        table.caption += f"No values for {cautions.listed(names)}: {reason}. "
    if any(metric.per_token for metric in table.metrics) and alphabets_differ(rows):
        table.caption += ALPHABETS
    return table


def named(row: Row, metrics: Sequence[Metric]) -> Noted:
    """A row's setting, with what may mislead in it."""
    if all(map(is_of_stream, metrics)):
        return Noted(row.condition.setting, cautions.flags([row], prefix=f"{row.role}_"))
    untested = [
        text for metric in metrics if metric.kind == "answer" for text in cautions.untested(row, metric)
    ]
    return Noted(row.condition.setting, (*cautions.flags([row]), *dict.fromkeys(untested)))


def ranking_table(ranking: Ranking) -> Table:
    metric, costs = ranking.metric, [*ranking.companions, *ranking.costs]
    caption = [f"{'Lower' if metric.better == 'lower' else 'Higher'} is better."]
    if len(ranking.datasets) > 1:
        caption.append(f"The mean over {cautions.listed(ranking.datasets)}, which each count once.")
    if ranking.mixes_alphabets:
        caption.append(ALPHABETS)
    if len(ranking.contenders) > MAX_INTERVALS:
        caption.append(f"Rows after the first {MAX_INTERVALS} have no intervals.")
    header = ["Setting", "Rank", heading(metric), "Difference from the first", *map(heading, costs)]
    explained = [metric, *(row.metric for row in ranking.contenders), *costs]
    table = Table("leaderboard", ranking.title, " ".join(caption), header, 1, 1, explained)
    for place, contender in enumerate(ranking.contenders):
        has_value, detailed = contender.mean.value is not None, place < MAX_INTERVALS
        name = f"{contender.name} (baseline)" if contender.is_baseline else contender.name
        entries = [
            Noted(name, contender.flags + contender.untested),
            Noted(str(place + 1) if has_value and not ranking.mixes_alphabets else ""),
            _score(ranking, contender, detailed),
            ranking.estimate(contender, ranking.ranked[0]).shown()
            if place and has_value and detailed
            else "",
            *(shown(ranking.cost(contender, cost)._replace(std=None), cost.digits) for cost in costs),
        ]
        table.add(entries, contender.is_baseline)
    table.drop_empty_columns()
    return table


def _score(ranking: Ranking, contender: Contender, with_interval: bool) -> Noted:
    mean = shown(contender.mean._replace(std=None), ranking.metric.digits)
    if contender.mean.value is None or not with_interval:
        return mean
    found = ranking.estimate(contender)
    if not found.interval:  # a metric that is a formula has no sums
        return mean
    return Noted(found.shown().text, mean.notes + found.shown().notes)


def ranking_tables(rankings: list[Ranking]) -> Iterator[Table]:
    for ranking in rankings[:MAX_RANKINGS]:
        table = ranking_table(ranking)
        if len(rankings) > MAX_RANKINGS:
            table.caption += f" Only the first {MAX_RANKINGS} of {len(rankings)} rankings are made."
        yield table
        datasets = ranking.datasets if len(ranking.datasets) > 1 and ranking.source != ALL_SOURCES else []
        header = ["Setting", *datasets, *(control.title for control in ranking.controls)]
        metrics = [ranking.metric, *ranking.controls]
        table = Table("leaderboard_details", f"{ranking.title}, in detail", "", header, 1, 1, metrics)
        for place, contender in enumerate(ranking.contenders if len(header) > 1 else []):
            each = [
                _score(ranking, part, place < MAX_INTERVALS) for part in contender.each_dataset if datasets
            ]
            controls = [
                shown(ranking.cost(contender, control), control.digits) for control in ranking.controls
            ]
            table.add([Noted(contender.name, contender.flags), *each, *controls], contender.is_baseline)
        yield table


class Difference(NamedTuple):
    """Between two settings on one dataset."""

    first: Contender
    second: Contender
    ranking: Ranking
    main: bool  # `first` is the first setting of the sweep

    @property
    def estimate(self) -> Estimate:
        return self.ranking.estimate(self.first, self.second)

    @property
    def where(self) -> str:
        row = self.first.rows[0]
        return ", ".join(
            filter(None, [row.label if row.role == "source" else row.condition.pair, self.ranking.task])
        )

    @property
    def verdict(self) -> Noted:
        found, metric = self.estimate, self.ranking.metric
        if found.doubt or found.no_verdict or not found.interval:
            return Noted(
                f"no verdict: {found.doubt}" if found.doubt else "no verdict",
                found.no_verdict + self.first.untested,
            )
        if found.holds_zero:
            return Noted("inconclusive")
        winner = self.first if merit(found.interval.estimate, metric) > 0 else self.second
        notes = (
            (ALPHABETS,) if metric.per_token and alphabets_differ(self.first.rows + self.second.rows) else ()
        )
        return Noted(f"{winner.name} has {metric.better} {metric.title.lower()}", notes)


def differences(rankings: list[Ranking]) -> Iterator[Difference]:
    """Every two settings on each dataset, those against the first setting first."""
    for main, ranking in itertools.product((True, False), rankings):
        firsts = ranking.swept[:1] if main else ranking.swept[1:]
        for index, first in enumerate(firsts if ranking.source != ALL_SOURCES else []):
            for second in ranking.swept[index + (1 if main else 2) :]:
                for pair in zip(first.each_dataset, second.each_dataset, strict=True):
                    # A setting that the metric does not apply to has finished, and has no value.
                    if all(
                        side.mean.value is not None or not side.rows[0].condition.finished for side in pair
                    ):
                        yield Difference(*pair, ranking, main)


def paired_tables(found: list[Difference]) -> Iterator[Table]:
    caption = UNCORRECTED
    if len(found) > MAX_COMPARISONS:
        caption += f" Only the first {MAX_COMPARISONS} comparisons are made."
    for metric in dict.fromkeys(difference.ranking.metric for difference in found):
        header = ["A", "B", "Dataset", "Verdict", f"{heading(metric)}, A {MINUS} B", "Seeds", "People"]
        title = f"Paired differences in {metric.title.lower()}"
        main = Table("paired", title, caption, header, 4, 3, [metric])
        rest = Table("paired_others", f"{title}, other pairs", caption, header, 4, 3, [metric], folded=True)
        for pair in (pair for pair in found[:MAX_COMPARISONS] if pair.ranking.metric == metric):
            names = [Noted(side.name, side.flags) for side in (pair.first, pair.second)]
            counts = [
                str(pair.estimate.seeds),
                str(pair.estimate.interval.people if pair.estimate.interval else 0),
            ]
            (main if pair.main else rest).add(
                [*names, pair.where, pair.verdict, pair.estimate.shown(), *counts]
            )
        yield from (main, rest)
