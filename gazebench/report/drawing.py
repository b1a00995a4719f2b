"""The style that all figures share, and how they are saved."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gazebench.evaluation.metric import Metric

WIDTH_IN = 7.0  # two columns of a paper
# Okabe and Ito's colours. Markers repeat what colour says, for print in grey.
COLOURS = ("#0072B2", "#D55E00", "#000000", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "osD^vPX<>*h"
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


@contextmanager
def styled() -> Iterator[None]:
    """Our style on matplotlib's defaults, whatever the user's own settings are."""
    defaults: Any = {name: value for name, value in mpl.rcParamsDefault.items() if name != "backend"}
    with mpl.rc_context(defaults | STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def series(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def cut(items: Sized, limit: int, noun: str) -> str:
    """For a caption, when a figure leaves some out."""
    return f" Only the first {limit} of {len(items):,} {noun} are drawn." if len(items) > limit else ""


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


def log_scale(axes: Axes, axis: str) -> None:
    """With plain numbers, since the default labels are mathtext."""
    axes.set(**{f"{axis}scale": "log"})
    axes.minorticks_off()
    getattr(axes, f"{axis}axis").set_major_formatter("{x:g}")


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
    undated: dict[str, Any] = {
        "pdf": {"CreationDate": None},
        "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    }
    contents = []
    for name in formats:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=name, dpi=150, metadata=undated.get(name))
        contents.append(buffer.getvalue())
    return contents
