"""Dot plots: a panel for each measure, a row for each setting and a marker for each series."""

import string
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gazebench.evaluation.metric import Metric
from gazebench.report.drawing import COLOURS, Plot, cut, legend, panels, series, wrapped
from gazebench.report.study import Mean, grouped, unique

MAX_ROWS, MAX_SERIES, MAX_PANELS = 20, len(COLOURS), 9
CONTROL_MARKERS = "x|+1"
DEVIATIONS = (
    " Bars are standard deviations over seeds. They leave out how people differ, so they test nothing."
)
HOLLOW = " A hollow marker has a caveat, which its table gives."


class Dot(NamedTuple):
    row: str
    series: str
    mean: Mean
    bounds: tuple[float, float] | None = None  # a 95% interval
    label: str = ""  # names a baseline, which is drawn in grey in the place of its `series`


def dot_plot(
    name: str, caption: str, dots: dict[str, list[Dot]], metrics: Sequence[Metric], intervals: str = ""
) -> Iterator[Plot]:
    """`dots` are by the label of their panel. Nothing is drawn where there is no value."""
    dots = {title: some for title, some in dots.items() if any(dot.mean.value is not None for dot in some)}
    if not (every := [dot for some in dots.values() for dot in some]):
        return
    rows, names = unique(dot.row for dot in every), unique(dot.series for dot in every)
    controls = dict(zip(unique(dot.label for dot in every if dot.label), CONTROL_MARKERS, strict=False))
    caption += f" Bars are {intervals}." if any(dot.bounds for dot in every) else ""
    caption += DEVIATIONS if any((dot.mean.std or 0) > 1e-9 and not dot.label for dot in every) else ""
    caption += HOLLOW if any(dot.mean.notes and dot.mean.value is not None for dot in every) else ""
    caption += (
        cut(rows, MAX_ROWS, "rows") + cut(names, MAX_SERIES, "series") + cut(dots, MAX_PANELS, "panels")
    )
    rows, names, count = rows[:MAX_ROWS], names[:MAX_SERIES], min(len(dots), MAX_PANELS)
    place = {
        (row, own): y + (shift - (len(names) - 1) / 2) * 0.8 / (len(names) + 0.5)
        for y, row in enumerate(rows)
        for shift, own in enumerate(names)
    }
    labels = [wrapped(row, 44 if count == 1 else 32) for row in rows]
    row_in = max(0.075 * (len(names) + 1), 0.13 * max(label.count("\n") + 1.4 for label in labels))
    columns = 2 if count == 4 else 3
    figure, axes = panels(count, columns, 0.6 + len(rows) * row_in)
    handles: dict[str, Any] = {}
    for index, (panel, (title, some)) in enumerate(zip(axes, dots.items(), strict=False)):
        drawn = grouped((dot for dot in some if dot[:2] in place), lambda dot: dot.label or dot.series)
        for label, own in drawn.items():
            heights = np.array([place[dot[:2]] for dot in own])
            if not own[0].label:
                handles[label] = _draw(panel, own, heights, series(names.index(label)))
            elif label in controls:
                values = np.array([dot.mean.value for dot in own], float)
                handles[label] = panel.plot(values, heights, controls[label], color="#666666", zorder=1)[0]
        panel.axvline(0, color="#999999", linewidth=0.6, zorder=0)
        panel.hlines(
            np.arange(len(rows) - 1) + 0.5, 0, 1, "#E5E5E5", lw=0.5, transform=panel.get_yaxis_transform()
        )
        named = labels if index % columns == 0 else []
        panel.set_yticks(range(len(named)), named)
        panel.tick_params("y", length=0)
        panel.set(xlabel=wrapped(title, 60 if count == 1 else 26), ylim=(len(rows) - 0.5, -0.5))
        if count > 1:
            panel.set_title(string.ascii_uppercase[index], loc="left", fontweight="bold", y=1)
    legend(figure, handles)
    yield Plot(name, caption, figure, metrics)


def _draw(axes: Axes, dots: list[Dot], y: np.ndarray, style: dict[str, Any]) -> Any:
    mean, std = np.array([dot.mean[:2] for dot in dots], float).T
    low, high = np.transpose(
        [dot.bounds or (m - s, m + s) for dot, m, s in zip(dots, mean, std, strict=True)]
    )
    hollow = np.array([bool(dot.mean.notes) for dot in dots])
    axes.hlines(y, low, high, style["color"])
    axes.plot(mean[hollow], y[hollow], linestyle="", markerfacecolor="white", **style)
    at_edge: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
    for absent in y[np.isnan(mean)]:
        axes.text(1, absent, "NA", size=5.5, color=style["color"], **at_edge)
    return axes.plot(mean[~hollow], y[~hollow], linestyle="", **style)[0]
