"""The figures that follow from the declarations. Each is bounded in size; the tables hold the rest."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gazebench.evaluation.metric import Metric, Point
from gazebench.report import occupancy
from gazebench.report.dot_plot import MAX_ROWS, Dot, dot_plot
from gazebench.report.drawing import Plot, cut, legend, log_scale, panels, series, wrapped
from gazebench.report.paired import Contender
from gazebench.report.ranking import Ranking
from gazebench.report.study import (
    PAIR_AXES,
    Condition,
    Mean,
    Row,
    Study,
    alphabets_differ,
    describe,
    grouped,
    is_of_stream,
    unique,
    without,
)
from gazebench.report.table import MINUS, file_name, heading
from gazebench.report.tables import ALPHABETS, Difference, named

MAX_PANELS, MAX_MAPS, MAX_LINES = 6, 16, 12


def measures(study: Study, name: str, caption: str, declared: Sequence[Metric]) -> Iterator[Plot]:
    """A panel for each main metric, but none that would set different alphabets on one scale."""
    metrics = [
        metric for metric in declared if metric.kind in ("answer", "cost", "result") and not metric.point
    ]
    metrics = [metric for metric in metrics if metric.digits]  # counts are left to the table
    rows = study.rows(metrics) if metrics else []
    by_dataset = all(metric.family for metric in metrics)
    metrics = study.families(metrics.__contains__) if by_dataset else metrics
    if alphabets_differ(rows) and any(metric.per_token for metric in metrics):
        metrics = [metric for metric in metrics if not metric.per_token]
        caption += " Values per token are left out: they do not rank settings whose tokens differ."
    drawn = unique(row.condition.setting for row in rows)[: MAX_ROWS + 1]
    rows = [row for row in rows if row.condition.setting in drawn]
    caveats = {row: named(row, metrics).notes for row in rows}
    dots: dict[str, list[Dot]] = {}
    for metric in metrics:
        own = dots[heading(metric, with_role=not by_dataset)] = []
        for row in rows:
            mean = row.mean(metric)
            own.append(Dot(row.condition.setting, row.label, mean._replace(notes=mean.notes + caveats[row])))
            own += [
                own[-1]._replace(mean=row.mean(other), label=other.title)
                for other in study.beside(metric)
                if other.kind == "baseline"
            ]
    yield from dot_plot(name, caption, dots, metrics)


def leaderboard(ranking: Ranking) -> Iterator[Plot]:
    def dots(contenders: list[Contender]) -> list[Dot]:
        found = []
        for contender in contenders:
            mean = contender.mean._replace(std=None, notes=contender.mean.notes + contender.flags)
            found.append(Dot(contender.name, "", mean, ranking.estimate(contender).bounds))
            found += [
                Dot(contender.name, "", ranking.cost(contender, c), label=c.title) for c in ranking.controls
            ]
        return found

    drawn = ranking.contenders[: MAX_ROWS + 1]
    if ranking.mixes_alphabets or len(drawn) < 2:
        return
    each = {"Mean": dots(drawn)} if len(ranking.datasets) > 1 else {}
    each |= {
        name: dots([contender.each_dataset[index] for contender in drawn])
        for index, name in enumerate(ranking.datasets)
    }
    labelled = {f"{heading(ranking.metric)}\n{name}": some for name, some in each.items()}
    metrics = [ranking.metric, *ranking.controls]
    yield from dot_plot("leaderboard", f"{ranking.title}.", labelled, metrics, ranking.study.intervals)


def costs(ranking: Ranking) -> Iterator[Plot]:
    """The answer against each cost. A baseline with no such cost is a line."""
    if ranking.mixes_alphabets or not ranking.costs or len(ranking.ranked) < 2:
        return
    figure, axes = panels(len(ranking.costs), 3, 2.3)
    handles: dict[str, Any] = {}
    for panel, (cost, columns) in zip(axes, ranking.costs.items(), strict=True):
        for index, contender in enumerate(ranking.ranked[:MAX_ROWS]):
            style = series(index)
            if (price := ranking.cost(contender, cost).value) is not None:
                handles[contender.name] = panel.plot(
                    price, contender.mean.value, ls="", markersize=5, **style
                )[0]
            elif contender.is_baseline:
                line = panel.axhline(contender.mean.value or 0, color=style["color"], ls=":")
                handles.setdefault(contender.name, line)
        datasets = ", ".join(ranking.labels[column] for column in columns)
        panel.set(xlabel=wrapped(f"{heading(cost)}\n{datasets}"), ylabel=heading(ranking.metric))
    legend(figure, handles)
    caption = f"{ranking.title}, against each cost.{cut(ranking.ranked, MAX_ROWS, 'rows')}"
    yield Plot("costs", caption, figure, [ranking.metric, *ranking.costs])


def paired(study: Study, differences: list[Difference]) -> Iterator[Plot]:
    dots: dict[str, list[Dot]] = {}
    for pair in (pair for pair in differences if pair.main and pair.estimate.interval):
        found = pair.estimate
        mean = Mean(
            found.interval and found.interval.estimate,
            notes=(*filter(None, [found.doubt]), *found.no_verdict),
        )
        dot = Dot(f"{pair.first.name} {MINUS} {pair.second.name}", pair.where, mean, found.bounds)
        dots.setdefault(f"Difference in {heading(found.metric).lower()}", []).append(dot)
    mixed = any(pair.ranking.mixes_alphabets for pair in differences)
    caption = f"Paired differences. {ALPHABETS if mixed else ''}"
    yield from dot_plot(
        "paired", caption.strip(), dots, unique(pair.ranking.metric for pair in differences), study.intervals
    )


def special(study: Study, declared: list[Metric], order: list[str]) -> Iterator[Plot]:
    """The line chart, matrices and rate-distortion plots that one table's metrics ask for."""
    metrics = study.families(declared.__contains__)
    if points := [metric for metric in metrics if metric.point]:
        name = file_name(points[0].table)
        yield from curves(study, name if points == metrics else f"{name}_curves", points)
    for metric in metrics:
        if metric.kind == "matrix":
            yield from matrices(study, metric, order)
        if metric.rate in study.declared:
            yield from rate_distortion(study, metric)


def curves(study: Study, name: str, metrics: list[Metric]) -> Iterator[Plot]:
    """A panel for each dataset or, where values are per token, for each alphabet."""
    lines = grouped(metrics, lambda metric: _point(metric).line)
    rows = [row for row in study.rows(metrics) if not row.condition.directions]
    if not (rows := [row for row in rows if row.mean(metrics[0]).value is not None]):
        return
    apart = metrics[0].per_token and alphabets_differ(rows)
    setting = _tokens_setting if is_of_stream(metrics[0]) else lambda condition: condition.setting
    charts = grouped(rows, lambda row: setting(row.condition) if apart else row.label)
    figure, axes = panels(min(len(charts), MAX_PANELS), 2 if len(charts) == 4 else 3, 2.2)
    handles: dict[str, Any] = {}
    for panel, (title, own) in zip(axes, charts.items(), strict=False):
        names = [row.label if apart else setting(row.condition) for row in own]
        for index, (line, points) in enumerate(lines.items()):
            values = {
                label: tuple(row.mean(point).value for point in points)
                for label, row in zip(names, own, strict=True)
            }
            if index:  # a baseline that differs by setting would crowd the chart
                values = {line: values[names[0]]} if len(set(values.values())) == 1 else {}
            for label, y in values.items():
                if label in handles or len(handles) < MAX_LINES:
                    style = series([*handles, label].index(label)) | {"ls": ":" if index else "-"}
                    handles[label] = panel.plot(
                        [_point(point).x for point in points], np.array(y, float), **style
                    )[0]
        ticks = sorted({_point(metric).x for metric in metrics})
        if 0 < 10 * ticks[0] < ticks[-1]:
            log_scale(panel, "x")
        panel.set(
            title=wrapped(title),
            xlabel=wrapped(_point(metrics[0]).axis),
            ylabel=metrics[0].unit,
            xticks=ticks,
        )
    legend(figure, handles)
    caption = f"{metrics[0].table}, as means over seeds. {ALPHABETS if apart else ''}".strip()
    caption += f" At most {MAX_LINES} lines are drawn." if len(handles) == MAX_LINES else ""
    yield Plot(name, caption + cut(charts, MAX_PANELS, "panels"), figure, metrics[:1])


def _point(metric: Metric) -> Point:
    assert metric.point
    return metric.point


def _tokens_setting(condition: Condition) -> str:
    """The setting without the model's part, which leaves the tokens as they are."""
    of_model = [axis for axis in condition.params if axis.startswith(("model", "trainer"))]
    return describe(without(condition.params, [*of_model, *PAIR_AXES])) or condition.first.representation


def matrices(study: Study, metric: Metric, order: list[str]) -> Iterator[Plot]:
    """Shares of each true class, for the settings in `order` first."""
    roles = [
        Row(found, found.about[role], role) for found in study.conditions for role in ("source", "target")
    ]
    found = {}
    for row in sorted(roles, key=lambda row: [*order, row.condition.setting].index(row.condition.setting)):
        sums = [
            score for scores, _ in row.condition.seeds if scores for score in scores.sums(row.name(metric))
        ]
        if sums and not any(score.label == score.person for score in sums):  # or it would name people
            found.setdefault(f"{row.condition.setting}\n{row.label}", sums)
    if not found:
        return
    figure, axes = panels(min(len(found), MAX_PANELS), 2, 2.9)
    for panel, (title, sums) in zip(axes, found.items(), strict=False):
        classes = sorted({str(name) for score in sums for name in (score.label, score.predicted)})
        counts = np.zeros((len(classes), len(classes)))
        for score in sums:
            counts[classes.index(str(score.label)), classes.index(str(score.predicted))] += score.total
        percent = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
        panel.pcolormesh(range(len(classes)), range(len(classes)), percent, cmap="Blues", vmin=0, vmax=100)
        for (y, x), value in np.ndenumerate(percent if len(classes) <= MAX_LINES else []):
            panel.text(
                x, y, f"{value:.0f}", ha="center", va="center", size=7, color="w" if value > 55 else "k"
            )
        names = [wrapped(name, 16) for name in classes]
        panel.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
        panel.set_yticks(range(len(names)), names)
        panel.set(title=wrapped(title), xlabel="Predicted", ylabel="True", ylim=(len(names) - 0.5, -0.5))
    caption = f"{metric.title}, in percent of each row, over all seeds.{cut(found, MAX_PANELS, 'matrices')}"
    yield Plot(file_name(f"{metric.table.partition(':')[0]} {metric.title}"), caption, figure, [metric])


def rate_distortion(study: Study, metric: Metric) -> Iterator[Plot]:
    """For each source, a panel for each feature: distortion compares only quantizers of one."""
    rate = study.declared[metric.rate or ""]
    rows = [row for row in study.rows([metric, rate]) if row.role == "source" and not row.dataset]
    rows = [row for row in rows if None not in (row.mean(metric).value, row.mean(rate).value)]
    for source, own in list(grouped(rows, lambda row: row.condition.about["source"]).items())[:MAX_PANELS]:
        if len(own) < 2:
            continue
        features = grouped(enumerate(own[:MAX_ROWS]), lambda item: _feature(item[1].condition))
        figure, axes = panels(len(features), 2 if len(features) == 4 else 3, 1.8)
        handles: dict[str, Any] = {}
        for panel, ((title, _), some) in zip(axes, features.items(), strict=True):
            points = np.array([[row.mean(axis).value for axis in (rate, metric)] for _, row in some], float)
            for (index, row), point in zip(some, points, strict=True):
                handles[row.condition.setting] = panel.plot(*point, ls="", markersize=5, **series(index))[0]
            right, top = 1.15 * points.max(axis=0)
            panel.set(title=wrapped(title, 30), xlabel=heading(rate), ylabel=heading(metric))
            panel.set(xlim=(0, right or 1), ylim=(0, top or 1))
        legend(figure, handles)
        caption = f"On {source}. Only quantizers within one panel compare: one feature on one interface."
        yield Plot("rate_distortion", caption + cut(own, MAX_ROWS, "settings"), figure, [rate, metric])


def _feature(condition: Condition) -> tuple[str, str]:
    """The name of what a tokenizer quantizes, and all that defines it."""
    assert condition.first.result
    saved = condition.first.result.json("tokenizer.json")
    feature = saved["channels"][-1]["feature"]
    # The zero token is a way to quantize: it leaves the feature as it is.
    settings = {key: value for key, value in feature["settings"].items() if not key.startswith("zero_")}
    stride = f" {settings['delta_stride_ms']:g} ms" if "delta_stride_ms" in settings else ""
    name = f"{feature['class'].rpartition('.')[2]}{stride} on {condition.about['event_interface']}"
    return name, repr([feature["class"], settings, saved["interface"], condition.params.get("min_events")])


def token_maps(study: Study) -> Iterator[Plot]:
    found: dict[tuple[str, str], list[occupancy.Panel]] = {}
    for same in grouped((found for found in study.conditions if found.finished), _tokens_setting).values():
        for role, condition in ((role, found) for role in ("source", "target") for found in same):
            key = _tokens_setting(condition), condition.about[role]
            if key[1] and key not in found and len(found) <= MAX_MAPS and (result := condition.first.result):
                found[key] = list(occupancy.occupancy_panels(result, role, "\n".join(key)))
    if maps := [panel for some in found.values() for panel in some]:
        caption = f"Token occupancy in the first seed and fold. {occupancy.CAPTION}"
        caption += f" Only the first {MAX_MAPS} maps are drawn." if len(maps) > MAX_MAPS else ""
        yield Plot("occupancy", caption, occupancy.draw_occupancy(maps[:MAX_MAPS]))
