"""The tables that follow from the declarations: means over seeds, rankings and paired differences."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from gazebench.evaluation.metric import Metric
from gazebench.report.paired import Contender, estimate
from gazebench.report.ranking import MAX_INTERVALS, Ranking
from gazebench.report.study import Row, Study, alphabets_differ, is_of_stream
from gazebench.report.table import Table
from gazebench.report.words import ALPHABETS, MINUS, Entry, grouped, heading, listed

MAX_RANKINGS, MAX_COMPARISONS = 12, 500


def file_name(title: str) -> str:
    return "_".join(re.findall("[a-z0-9]+", title.partition(":")[0].lower()))[:60] or "table"


def named(row: Row, metrics: Sequence[Metric]) -> Entry:
    """A row's setting, with what may mislead in it."""
    if all(map(is_of_stream, metrics)):
        return Entry(row.condition.setting, row.flags(f"{row.role}_(?!undertrained)"))
    untested = (text for metric in metrics if metric.kind == "answer" for text in row.untested(metric))
    return Entry(row.condition.setting, (*row.flags(), *untested))


def metric_tables(study: Study, declared: list[Metric]) -> Iterator[Table]:
    """The main metrics of one declared table, then its details. Baselines stay with their metric."""
    if not (metrics := [metric for metric in declared if metric.kind != "matrix" and metric.pools]):
        return
    rows, title, by_dataset = study.rows(metrics), metrics[0].table, all(metric.family for metric in metrics)
    leads = grouped(study.families(metrics.__contains__) if by_dataset else metrics, study.read_against)
    parts = grouped(leads, lambda lead: lead.kind == "detail" or bool(lead.point))
    for is_detail, part in sorted(parts.items()):
        pages: list[list[Metric]] = [[]]
        for lead in part:  # two metrics' baselines in one table would have the same heads
            if {own.title for own in leads[lead][1:]} & {own.title for own in pages[-1] if own.beside}:
                pages.append([])
            pages[-1] += leads[lead]
        suffix = ", details" if is_detail and len(parts) > 1 else ""
        for columns in pages:
            header = ["Setting", "Dataset" if by_dataset else "Transfer"]
            header += [heading(metric, with_role=not by_dataset) for metric in columns]
            entries, caption = _filled(rows, columns)
            full = title + suffix + (f": {columns[0].title}" if len(pages) > 1 else "")
            name = file_name(title.partition(":")[0] + suffix)
            yield Table(name, full, caption, header, entries, columns, folded=is_detail)


def _filled(rows: list[Row], metrics: list[Metric]) -> tuple[list[list[Entry | str]], str]:
    """The entries of the rows that have any value, and a caption that names the others."""
    means = {row: [row.mean(metric) for metric in metrics] for row in rows}
    kept = {row: own for row, own in means.items() if any(entry.text not in ("", "NA") for entry in own)}
    absent = ((note, row) for row in rows if row not in kept for entry in means[row] for note in entry.notes)
    labels, caption = {row.label for row in kept}, []
    for reason, same in grouped(absent, lambda at: at[0]).items():
        names = (row.condition.setting if row.label in labels else row.label for _, row in same)
        caption.append(f"No values for {listed(names)}: {reason}.")
    if any(metric.per_token for metric in metrics) and alphabets_differ(rows):
        caption.append(ALPHABETS)
    return [[named(row, metrics), row.label, *own] for row, own in kept.items()], " ".join(caption)


def ranking_tables(ranking: Ranking, folded: bool) -> Iterator[Table]:
    """The ranking, then each dataset's score."""
    metric, others = ranking.metric, [*ranking.companions, *ranking.controls, *ranking.costs]
    several, caption = len(ranking.datasets) > 1, f"{(metric.better or 'higher').capitalize()} is better."
    caption += f" The mean over {listed(ranking.datasets)}, which each count once." if several else ""
    caption += f" {ALPHABETS}" if ranking.mixes_alphabets else ""
    if fewer := [own.name for own in ranking.on_fewer_people]:
        caption += f" Scored on fewer people, and so ranked by a paired difference: {listed(fewer)}."
    if len(ranking.contenders) > MAX_INTERVALS:
        caption += f" Rows after the first {MAX_INTERVALS} have no intervals."
    rows, details = [], []
    for place, own in enumerate(ranking.contenders):
        is_ranked, in_full = own.mean.value is not None, place < MAX_INTERVALS
        rank = Entry(str(place + 1) if is_ranked and not ranking.mixes_alphabets else "")
        has_gap = place and is_ranked and in_full and ranking.has_gaps
        gap = estimate(own, ranking.ranked[0]).entry if has_gap else Entry()
        score, *each = (part.score if in_full else part.mean for part in [own, *own.each_dataset * several])
        rows.append([own.label, rank, score, gap, *(ranking.other(own, other) for other in others)])
        details.append([own.label, *each])
    header = ["Setting", "Rank", heading(metric), "Difference from the first"]
    header += [other.title if other.beside else heading(other) for other in others]
    explained = [metric, *(own.metric for own in ranking.contenders), *others]
    yield Table("leaderboard", ranking.title, caption, header, rows, explained, 1, folded)
    if several and ranking.source:
        title, header = f"{ranking.title}, on each dataset", ["Setting", *ranking.datasets]
        yield Table("leaderboard_details", title, "", header, details, [metric], 1, folded)


def paired_tables(metric: Metric, rankings: list[Ranking]) -> Iterator[Table]:
    """Every two settings on each dataset: those against the first that was swept, then the others.

    A plain loss on different tokens is not compared: the coarser ones always win.
    """
    pairs = (
        (main, ranking.task, *sides)
        for main in (True, False)
        for ranking in rankings
        for first, second in combinations(ranking.swept, 2)
        if ranking.source and main == (first is ranking.swept[0])
        for sides in zip(first.each_dataset, second.each_dataset, strict=True)
        if all(side.mean.text not in ("", "NA") for side in sides)  # or the metric does not apply to one
        if ranking.has_gaps or not alphabets_differ(sides[0].rows + sides[1].rows)
    )
    made, caption = (
        list(islice(pairs, MAX_COMPARISONS)),
        "Intervals are not corrected for multiple comparisons.",
    )
    caption += f" Only the first {MAX_COMPARISONS} comparisons are made." if any(pairs) else ""
    header = ["A", "B", "Dataset", "Verdict", f"{heading(metric)}, A {MINUS} B", "Seeds", "People"]
    for main, same in grouped(made, lambda pair: pair[0]).items():
        title = f"Paired differences in {metric.title.lower()}{'' if main else ', other pairs'}"
        rows = [_difference(*pair[1:]) for pair in same]
        yield Table(
            "paired" if main else "paired_others", title, caption, header, rows, [metric], 3, not main
        )


def _difference(task: str, first: Contender, second: Contender) -> list[Entry | str]:
    found, metric, row = estimate(first, second), first.metric, first.rows[0]
    verdict = Entry("inconclusive")
    if found.doubt or found.no_verdict:
        verdict = Entry(": ".join(filter(None, ["no verdict", found.doubt])), found.no_verdict)
    elif found.lead:
        winner = first if found.lead > 0 else second
        notes = (ALPHABETS,) if metric.per_token and alphabets_differ(first.rows + second.rows) else ()
        verdict = Entry(f"{winner.name} has {metric.better or 'higher'} {metric.title.lower()}", notes)
    where = ", ".join(filter(None, [row.label if row.role == "source" else row.condition.pair, task]))
    counts = map(str, [found.seeds, found.interval.people if found.interval else 0])
    return [first.label, second.label, where, verdict, found.entry, *counts]
