"""Dot plots: a panel for each measure, a row for each setting and a marker for each series."""

import string
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from gazebench.report.drawing import COLOURS, Plot, cut, legend, log_scale, panels, series, wrapped
from gazebench.report.pooling import Stat
from gazebench.report.study import grouped

MAX_ROWS, MAX_SERIES = 20, len(COLOURS)
LOG_RATIO = 20  # perplexities that differ by more get a logarithmic axis


class Dot(NamedTuple):
    row: str
    series: str
    stat: Stat
    span: tuple[float, float] | None = None  # drawn in place of the deviation


Panels = dict[str, list[Dot]]  # by the axis label


def dot_plot(
    name: str, caption: str, dots: Panels, controls: dict[str, Panels] | None = None
) -> Iterator[Plot]:
    """Nothing when there is no value. Up to two `controls` are drawn in grey beside the dots."""
    dots = {title: some for title, some in dots.items() if any(dot.stat.mean is not None for dot in some)}
    if not dots:
        return
    rows = list(dict.fromkeys(dot.row for some in dots.values() for dot in some))
    names = list(dict.fromkeys(dot.series for some in dots.values() for dot in some))
    caption += cut(rows, MAX_ROWS, "rows") + cut(names, MAX_SERIES, "series")
    rows, names = rows[:MAX_ROWS], names[:MAX_SERIES]
    place = {
        (row, one): y + (shift - (len(names) - 1) / 2) * 0.8 / (len(names) + 0.5)
        for y, row in enumerate(rows)
        for shift, one in enumerate(names)
    }
    labels = [wrapped(row, 44 if len(dots) == 1 else 32) for row in rows]
    row_in = max(0.075 * (len(names) + 1), 0.13 * max(label.count("\n") + 1.4 for label in labels))
    columns = 3 if len(dots) != 4 else 2 if len(rows) <= 8 else 4
    figure, axes = panels(len(dots), columns, 0.6 + len(rows) * row_in)
    handles: dict[str, Any] = dict.fromkeys(names)
    for index, (one, (title, some)) in enumerate(zip(axes, dots.items(), strict=True)):
        for label, own in grouped((dot for dot in some if dot[:2] in place), lambda dot: dot.series).items():
            handles[label] = _draw(one, own, [place[dot[:2]] for dot in own], series(names.index(label)))
        for (label, control), marker in zip((controls or {}).items(), "x|", strict=False):
            points = np.array([(d.stat.mean, place[d[:2]]) for d in control[title] if d[:2] in place], float)
            handles[label] = one.plot(*points.T, marker, color="#666666", zorder=1)[0]
        means = [dot.stat.mean for dot in some if dot.stat.mean is not None]
        if "perplexity" not in title:
            one.axvline(0, color="#999999", linewidth=0.6, zorder=0)
        elif max(means) > LOG_RATIO * min(means):
            log_scale(one, "x")
            one.set_xlim(left=0.8 * min(means))  # a deviation can reach below zero
        one.hlines(
            np.arange(len(rows) - 1) + 0.5, 0, 1, "#E5E5E5", lw=0.5, transform=one.get_yaxis_transform()
        )
        named = labels if index % columns == 0 else []
        one.set_yticks(range(len(named)), named)
        one.tick_params("y", length=0)
        one.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
        if len(dots) > 1:
            one.set_title(string.ascii_uppercase[index], loc="left", fontweight="bold", y=1)
    legend(figure, handles)
    yield Plot(name, caption, figure)


def _draw(axes: Axes, dots: list[Dot], heights: list[float], style: dict[str, Any]) -> Any:
    mean, std = np.array([(dot.stat.mean, dot.stat.std) for dot in dots], float).T
    low, high = np.transpose([dot.span or (m - s, m + s) for dot, m, s in zip(dots, mean, std, strict=True)])
    y, hollow = np.array(heights), np.array([bool(dot.stat.notes) for dot in dots])
    axes.hlines(y, low, high, style["color"])
    axes.plot(mean[hollow], y[hollow], linestyle="", markerfacecolor="white", **style)
    at_edge: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
    for absent in y[np.isnan(mean)]:
        axes.text(1, absent, "NA", size=5.5, color=style["color"], **at_edge)
    return axes.plot(mean[~hollow], y[~hollow], linestyle="", **style)[0]
