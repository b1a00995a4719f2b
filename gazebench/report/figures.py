"""The figures that follow from the declarations. Each is bounded in size; the tables hold the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from gazebench.evaluation.metric import DOMAINS, Metric
from gazebench.report import occupancy
from gazebench.report.drawing import MAX_ROWS, Mark, Panel, Plot, chart, cut, panels, wrapped
from gazebench.report.ranking import Ranking
from gazebench.report.study import Condition, Row, Study, alphabets_differ, is_of_stream
from gazebench.report.table import Table
from gazebench.report.tables import file_name, named
from gazebench.report.words import ALPHABETS, MINUS, grouped, heading, unique

MAX_MATRICES, MAX_MAPS, LABELLED_CLASSES = 6, 16, 12
DRAWN_KINDS = ("answer", "cost", "result")


def measures(study: Study, name: str, caption: str, declared: Sequence[Metric]) -> Iterator[Plot]:
    """A panel for each main metric, but none that would set different alphabets on one scale."""
    main = [own for own in declared if own.kind in DRAWN_KINDS and own.digits and not own.point]
    rows, by_dataset = study.rows(main) if main else [], all(metric.family for metric in main)
    main = study.families(main.__contains__) if by_dataset else main
    if alphabets_differ(rows) and any(metric.per_token for metric in main):
        main = [metric for metric in main if not metric.per_token]
        caption += " Values per token are left out: they do not rank settings whose tokens differ."
    drawn, marks = unique(row.condition.setting for row in rows)[: MAX_ROWS + 1], []
    for metric in main:
        panel = Panel(heading(metric, not by_dataset))
        baselines = [own for own in study.beside(metric) if own.kind == "baseline"]
        for row in (row for row in rows if row.condition.setting in drawn):
            entry = row.mean(metric)
            entry = entry._replace(notes=entry.notes + named(row, main).notes)
            marks.append(mark := Mark(panel, row.label, row.condition.setting, entry))
            marks += [mark._replace(entry=row.mean(own), baseline=own.title) for own in baselines]
    yield from chart(name, caption, marks, main)


def leaderboard(ranking: Ranking) -> Iterator[Plot]:
    """The scores with their intervals, then the score against each cost."""
    if ranking.mixes_alphabets or len(ranking.ranked) < 2:
        return
    score, scores, costs = heading(ranking.metric), [], []
    for own in ranking.contenders[: MAX_ROWS + 1]:
        parts = {"Mean": own} if len(ranking.datasets) > 1 else {}
        for title, part in (parts | dict(zip(ranking.datasets, own.each_dataset, strict=True))).items():
            entry = part.score._replace(notes=part.score.notes + part.flags())
            scores.append(Mark(Panel(score, title=title), "", own.label.text, entry))
        for cost, columns in ranking.costs.items():
            panel = Panel(heading(cost), score, ", ".join(ranking.labels[column] for column in columns))
            price = ranking.other(own, cost).value
            costs.append(Mark(panel, own.name, price, own.mean, own.name if own.is_baseline else ""))
    yield from chart("leaderboard", f"{ranking.title}.", scores, [ranking.metric])
    caption = f"{ranking.title}, against each cost. What has no such cost is a dotted line."
    yield from chart("costs", caption, costs, [ranking.metric, *ranking.costs])


def paired(table: Table) -> Iterator[Plot]:
    marks = []
    for first, second, where, verdict, gap, *_ in table.values:
        entry = gap._replace(notes=gap.notes + verdict.notes)
        marks.append(Mark(Panel(table.header[4]), where.text, f"{first.text} {MINUS} {second.text}", entry))
    yield from chart(table.name, f"{table.title}.", [] if table.folded else marks, table.metrics)


def special(study: Study, declared: list[Metric], order: list[str]) -> Iterator[Plot]:
    """The line chart, matrices and rate-distortion plots that one table's metrics ask for."""
    metrics = study.families(declared.__contains__)
    if points := [metric for metric in metrics if metric.point]:
        yield from _curves(study, points)
    for metric in metrics:
        if metric.kind == "matrix":
            yield from _matrices(study, metric, order)
        if metric.rate in study.declared:
            yield from _rate_distortion(study, metric, study.declared[metric.rate])


def _curves(study: Study, metrics: list[Metric]) -> Iterator[Plot]:
    """A panel for each dataset or, where values are per token, for each alphabet."""
    first, marks = metrics[0], []
    rows = [row for row in study.rows(metrics) if not row.condition.directions and row.mean(first).text]
    apart = first.per_token and alphabets_differ(rows)
    setting = _tokens_setting if is_of_stream(first) else lambda condition: condition.setting
    for title, own in grouped(rows, lambda row: setting(row.condition) if apart else row.label).items():
        lines = {row.label if apart else setting(row.condition): row for row in own}
        for metric, point in ((metric, metric.point) for metric in metrics if metric.point):
            panel = Panel(point.axis, first.unit or "Score", title)
            means = {name: row.mean(metric) for name, row in lines.items()}
            if metric.kind != "baseline":
                marks += [Mark(panel, name, point.x, entry) for name, entry in means.items()]
                continue
            entry, settings = Counter(means.values()).most_common(1)[0]
            # A baseline that differs by setting would crowd the chart.
            if 2 * settings > len(means) and entry.value is not None:
                marks.append(Mark(panel, point.line, point.x, entry, point.line))
    caption = f"{first.table}, as means over seeds. {ALPHABETS if apart else ''}".strip()
    yield from chart(file_name(first.table), caption, marks, [first], joined=True)


def _tokens_setting(condition: Condition) -> str:
    """The setting without the model's part, which leaves the tokens as they are."""
    return condition.named(*(axis for axis in condition.params if axis.startswith(("model", "trainer"))))


def _matrices(study: Study, metric: Metric, order: list[str]) -> Iterator[Plot]:
    """Shares of each true class, for the settings in `order` first."""
    rows, found = [Row(own, own.about[role], role) for own in study.conditions for role in DOMAINS], {}
    for row in sorted(rows, key=lambda row: [*order, row.condition.setting].index(row.condition.setting)):
        sums = [
            score for scores, _ in row.condition.seeds if scores for score in scores.sums(row.name(metric))
        ]
        if sums and not any(score.label == score.person for score in sums):  # or it would name people
            found[f"{row.condition.setting}\n{row.label}"] = sums
    if not found:
        return
    figure, axes = panels(min(len(found), MAX_MATRICES), 2, 2.9)
    for panel, (title, sums) in zip(axes, found.items(), strict=False):
        classes = sorted({str(name) for score in sums for name in (score.label, score.predicted)})
        counts, places = np.zeros((len(classes), len(classes))), range(len(classes))
        for score in sums:
            counts[classes.index(str(score.label)), classes.index(str(score.predicted))] += score.total
        percent = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
        panel.pcolormesh(places, places, percent, cmap="Blues", vmin=0, vmax=100)
        for (y, x), value in np.ndenumerate(percent if len(classes) <= LABELLED_CLASSES else []):
            panel.text(
                x, y, f"{value:.0f}", ha="center", va="center", size=7, color="w" if value > 55 else "k"
            )
        names = [wrapped(name, 16) for name in classes]
        panel.set_xticks(places, names, rotation=40, ha="right", rotation_mode="anchor")
        panel.set_yticks(places, names)
        panel.set(title=wrapped(title), xlabel="Predicted", ylabel="True", ylim=(len(names) - 0.5, -0.5))
    caption = f"{metric.title}, in percent of each row, over all seeds.{cut(found, MAX_MATRICES, 'matrices')}"
    yield Plot(file_name(f"{metric.table.partition(':')[0]} {metric.title}"), caption, figure, [metric])


def _rate_distortion(study: Study, metric: Metric, rate: Metric) -> Iterator[Plot]:
    """For each source, a panel for each feature: distortion compares only quantizers of one."""
    rows = [row for row in study.rows([metric, rate]) if row.role == "source" and not row.dataset]
    rows = [row for row in rows if None not in (row.mean(metric).value, row.mean(rate).value)]
    for source, own in list(grouped(rows, lambda row: row.condition.about["source"]).items())[:MAX_MATRICES]:
        marks = []
        for row in own if len(own) > 1 else []:
            panel = Panel(heading(rate), heading(metric), *_feature(row.condition))
            marks.append(Mark(panel, row.condition.setting, row.mean(rate).value, row.mean(metric)))
        caption = f"On {source}. Only quantizers within one panel compare: one feature on one interface."
        yield from chart("rate_distortion", caption, marks, [rate, metric])


def _feature(condition: Condition) -> tuple[str, str]:
    """The name of what a tokenizer quantizes, and all that defines it."""
    saved = condition.results[0].json("tokenizer.json")
    feature = saved["channels"][-1]["feature"]
    # The zero token is a way to quantize: it leaves the feature as it is.
    settings = {key: value for key, value in feature["settings"].items() if not key.startswith("zero_")}
    stride = f" {settings['delta_stride_ms']:g} ms" if "delta_stride_ms" in settings else ""
    name = f"{feature['class'].rpartition('.')[2]}{stride} on {condition.about['event_interface']}"
    return name, repr([feature["class"], settings, saved["interface"], condition.params.get("min_events")])


def token_maps(study: Study) -> Iterator[Plot]:
    found: dict[str, list[occupancy.Map]] = {}
    for setting, same in grouped((own for own in study.conditions if own.results), _tokens_setting).items():
        for role, own in ((role, own) for role in DOMAINS for own in same if own.about[role]):
            if (title := f"{setting}\n{own.about[role]}") not in found and len(found) <= MAX_MAPS:
                found[title] = list(occupancy.maps(own.results[0], role, title))
    if maps := [own for some in found.values() for own in some]:
        caption = f"Occupancy in the first seed and fold. {occupancy.CAPTION}{cut(maps, MAX_MAPS, 'maps')}"
        yield Plot("occupancy", caption, occupancy.draw(maps[:MAX_MAPS]))
