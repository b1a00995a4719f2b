"""The style that all figures share, the one chart that draws most of them, and how they are saved."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gazebench.evaluation.metric import Metric
from gazebench.report.words import Entry, grouped, unique

WIDTH_IN = 7.0  # two columns of a paper
# Okabe and Ito's colours. Markers repeat what colour says, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#000000", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS, BASELINE_MARKERS = "osD^vPX<>*h", "x|+12"
MAX_ROWS, MAX_SERIES, MAX_PANELS, MAX_TICKS = 20, 20, 15, 8
UNDATED: Any = {"pdf": {"CreationDate": None}, "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"])}
STYLE: Any = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "figure.constrained_layout.wspace": 0.06,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handletextpad": 0.3,
    "lines.linewidth": 1,
    "lines.markersize": 4,
    "text.parse_math": False,  # a $ in a user's name is text
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "gazebench",
}


class Plot(NamedTuple):
    name: str  # of its file, so never a user's text
    caption: str
    figure: Figure
    metrics: Sequence[Metric] = ()  # to be explained under it
    numbers: Sequence[Entry] = ()


class Panel(NamedTuple):
    x_label: str
    y_label: str = ""
    title: str = ""
    key: str = ""  # parts panels that read the same


class Mark(NamedTuple):
    """A value at `at`: along the row that a text names, above a number, or as a level line for None."""

    panel: Panel
    series: str
    at: str | float | None
    entry: Entry
    baseline: str = ""  # its name, which in a row differs from the `series` that it stands beside


@contextmanager
def styled() -> Iterator[None]:
    """Our style on matplotlib's defaults, whatever the user's own settings are."""
    defaults: Any = {name: value for name, value in mpl.rcParamsDefault.items() if name != "backend"}
    with mpl.rc_context(defaults | STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def cut(items: Sized, limit: int, noun: str) -> str:
    """For a caption, when a figure leaves some out."""
    return f" Only the first {limit} {noun} are drawn." if len(items) > limit else ""


def wrapped(text: str, width: int = 36) -> str:
    return "\n".join(textwrap.fill(line, width) for line in text.split("\n"))


def panels(count: int, columns: int, height_in: float) -> tuple[Figure, list[Axes]]:
    """`height_in` is that of one row."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(
        (WIDTH_IN if columns > 1 else 0.7 * WIDTH_IN, rows * height_in + 0.4), layout="constrained"
    )
    FigureCanvasAgg(figure)  # or each measurement of text makes a new renderer
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axis in (axis for panel in axes for axis in (panel.xaxis, panel.yaxis)):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
    return figure, axes


def chart(
    name: str, caption: str, marks: list[Mark], metrics: Sequence[Metric] = (), joined: bool = False
) -> Iterator[Plot]:
    """A dot plot where marks are in rows, and lines or a scatter otherwise. None where there is no value."""
    rows = unique(mark.at for mark in marks if isinstance(mark.at, str))
    names = unique(mark.series for mark in marks if mark.entry.value is not None)
    most = len(COLOURS) if rows else MAX_SERIES
    caption += cut(rows, MAX_ROWS, "rows") + cut(names, most, "series")
    rows, names = rows[:MAX_ROWS], names[:most]
    marks = [mark for mark in marks if mark.series in names and (mark.at in rows or not rows)]
    if not (shown := unique(mark.panel for mark in marks if mark.entry.value is not None)):
        return
    caption, shown = caption + cut(shown, MAX_PANELS, "panels"), shown[:MAX_PANELS]
    baselines = unique(mark.baseline for mark in marks if mark.baseline)
    if any(mark.entry.notes and mark.entry.value is not None for mark in marks if rows):
        caption += " A hollow marker has a caveat, which its table gives."
    labels, columns = [wrapped(row, 32) for row in rows], 2 if len(shown) == 4 else 3
    row_in = max([0.075 * (len(names) + 1), *(0.13 * (label.count("\n") + 1.4) for label in labels)])
    figure, axes = panels(len(shown), columns, 0.7 + len(rows) * row_in if rows else 2.2)
    handles: dict[str, Any] = {}
    for index, (own, panel) in enumerate(zip(axes, shown, strict=True)):
        drawn = [mark for mark in marks if mark.panel == panel]
        for label, same in grouped(drawn, lambda mark: mark.baseline or mark.series).items():
            place = names.index(same[0].series)
            style = {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)]}
            if same[0].baseline:
                style |= {"marker": BASELINE_MARKERS[baselines.index(label) % len(BASELINE_MARKERS)]}
            handle = _dots(own, same, rows, names, style) if rows else _points(own, same, joined, style)
            handles[label] = handles.get(label, handle) if same[0].at is None else handle
        own.set(
            xlabel=wrapped(panel.x_label, 28), ylabel=wrapped(panel.y_label), title=wrapped(panel.title, 30)
        )
        if not joined:
            own.axvline(0, color="#999999", linewidth=0.6, zorder=0)
        if rows:
            between = np.arange(len(rows)) + 0.5
            own.hlines(between, 0, 1, "#E5E5E5", lw=0.5, transform=own.get_yaxis_transform())
            named = labels if index % columns == 0 else []
            own.set_yticks(range(len(named)), named)
            own.set_ylim(len(rows) - 0.5, -0.5)
        elif joined:
            _ticks(own, sorted({float(mark.at or 0) for mark in drawn}))
    legend(figure, {label: handle for label, handle in handles.items() if label})
    yield Plot(name, caption, figure, metrics, [mark.entry for mark in marks if rows and not mark.baseline])


def _dots(axes: Axes, marks: list[Mark], rows: Sequence[Any], names: Sequence[str], style: Any) -> Any:
    lanes = np.array([names.index(mark.series) for mark in marks]) - (len(names) - 1) / 2
    y = np.array([rows.index(mark.at) for mark in marks]) + lanes * 0.8 / (len(names) + 0.5)
    x = np.array([mark.entry.value for mark in marks], float)
    if marks[0].baseline:
        return axes.plot(x, y, linestyle="", zorder=1, **style | {"color": "#666666"})[0]
    hollow = np.array([bool(mark.entry.notes) for mark in marks])
    low, high = np.transpose([mark.entry.bar or (np.nan, np.nan) for mark in marks])
    axes.hlines(y, low, high, style["color"])
    axes.plot(x[hollow], y[hollow], linestyle="", markerfacecolor="white", **style)
    for absent in y[np.isnan(x)]:
        at_edge: Any = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
        axes.text(1, absent, "NA", size=5.5, color=style["color"], **at_edge)
    return axes.plot(x[~hollow], y[~hollow], linestyle="", **style)[0]


def _points(axes: Axes, marks: list[Mark], joined: bool, style: Any) -> Any:
    x, y = np.array([(mark.at, mark.entry.value) for mark in marks], float).T
    if marks[0].at is None:
        return axes.axhline(y[0], color=style["color"], linestyle=":")
    line = (":" if marks[0].baseline else "-") if joined else ""
    return axes.plot(x, y, linestyle=line, markersize=4.5 if len(x) <= MAX_TICKS else 2, **style)[0]


def _ticks(axes: Axes, places: list[float]) -> None:
    if 0 < 7 * places[0] < places[-1]:
        axes.set_xscale("log")
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")  # the default labels are mathtext
    if len(places) <= MAX_TICKS:
        axes.set_xticks(places)


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    labels = [wrapped(label, 44) for label in handles]
    longest = max((len(line) for label in labels for line in label.split("\n")), default=0)
    columns = max(1, min(len(labels), int(figure.get_figwidth() * 17 / (longest + 8))))
    lines = max((label.count("\n") + 1 for label in labels), default=0)
    figure.set_figheight(figure.get_figheight() + 0.15 * lines * math.ceil(len(labels) / columns))
    drawn = figure.legend(handles.values(), [""] * len(labels), loc="outside lower center", ncols=columns)
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)  # afterwards, since a legend can drop a label that starts with an underscore


def save(figure: Figure, caveats: Sequence[str], *formats: str) -> list[bytes]:
    if caveats:
        figure.suptitle(". ".join(caveats), fontsize=8, color="#A33F00")
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # once for all formats: the layout is most of the cost
    contents = []
    for name in formats:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=name, dpi=150, metadata=UNDATED.get(name))
        contents.append(buffer.getvalue())
    return contents
