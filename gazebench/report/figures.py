"""The figures that fit a sweep's axes. Each is bounded in size; the tables hold the rest."""

import string
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from gazebench.evaluation.bootstrap import MIN_GROUPS
from gazebench.report.drawing import Plot, legend, log_scale, panels, series, wrapped
from gazebench.report.leaderboard import Board, encoded_feature
from gazebench.report.measures import CONTEXT, KNESER_NEY, MEASURES, PROBES, STRIDE, temporal_cells
from gazebench.report.occupancy import CAPTION, draw_occupancy, occupancy_panels
from gazebench.report.paired import Difference, method
from gazebench.report.pooling import Stat
from gazebench.report.study import Cell, Study, describe, grouped, picked

MAX_ROWS, MAX_SERIES, MAX_PANELS, MAX_LINES, MAX_HEATMAP_SIDE = 20, 7, 12, 12, 10
KEY = " Bars are standard deviations over seeds. A hollow marker lacks some seeds or folds."


class Dot(NamedTuple):
    row: str
    series: str
    stat: Stat
    span: tuple[float, float] | None = None  # in place of the deviation


def _cut(items: Sequence[Any], limit: int, noun: str) -> str:
    return f" Only the first {limit} of {len(items):,} {noun} are drawn." * (len(items) > limit)


def _dot_plot(
    name: str, caption: str, dots: dict[str, list[Dot]], **marks: dict[str, list[Dot]]
) -> Iterator[Plot]:
    """A panel for each measure in `dots`, with a row for each setting. `marks` are grey, for controls."""
    dots = {title: some for title, some in dots.items() if any(dot.stat.mean is not None for dot in some)}
    if not dots:
        return
    rows, names = ([*dict.fromkeys(dot[part] for some in dots.values() for dot in some)] for part in (0, 1))
    caption += _cut(rows, MAX_ROWS, "rows") + _cut(names, MAX_SERIES, "series")
    rows, names = rows[:MAX_ROWS], names[:MAX_SERIES]
    labels = [wrapped(row) for row in rows]
    row_in = max(0.07 * (len(names) + 1), 0.13 * max(label.count("\n") + 1.4 for label in labels))
    columns = 2 if len(dots) == 4 else 3
    figure, axes = panels(len(dots), columns, 0.55 + len(rows) * row_in)
    handles: dict[str, Any] = {}
    for index, (one, (title, some)) in enumerate(zip(axes, dots.items(), strict=True)):
        place = {
            (row, series_name): y + (shift - (len(names) - 1) / 2) * 0.8 / (len(names) + 0.5)
            for y, row in enumerate(rows)
            for shift, series_name in enumerate(names)
        }
        for series_name, own in grouped((d for d in some if d[:2] in place), lambda d: d.series).items():
            handles[series_name] = _draw_dots(one, own, place, series(names.index(series_name)))
        for (label, controls), marker in zip(marks.items(), "x|", strict=False):
            points = [(d.stat.mean, place[d[:2]]) for d in controls[title] if d[:2] in place]
            handles[label] = one.plot(*np.array(points, float).T, marker, color="#777777", zorder=1)[0]
        means = [dot.stat.mean for dot in some if dot.stat.mean is not None]
        if "perplexity" in title and max(means) > 20 * min(means):
            log_scale(one, "x")
        elif "perplexity" not in title:
            one.axvline(0, color="#999999", linewidth=0.6, zorder=0)
        one.hlines(
            np.arange(len(rows) - 1) + 0.5, 0, 1, "#E5E5E5", lw=0.5, transform=one.get_yaxis_transform()
        )
        one.set_yticks(*((range(len(rows)), labels) if index % columns == 0 else ([],)))
        one.tick_params("y", length=0)
        one.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
        if len(dots) > 1:
            one.set_title(string.ascii_uppercase[index], loc="left", fontweight="bold", y=1)
    legend(figure, {name: handles[name] for name in [*names, *marks] if name in handles})
    yield Plot(name, caption, figure)


def _draw_dots(axes: Axes, dots: list[Dot], place: dict[Any, float], style: dict[str, Any]) -> Any:
    mean = np.array([dot.stat.mean for dot in dots], float)
    std = np.array([dot.stat.std for dot in dots], float)
    y = np.array([place[dot[:2]] for dot in dots])
    low, high = np.transpose([d.span or (m - s, m + s) for d, m, s in zip(dots, mean, std, strict=True)])
    axes.hlines(y, low, high, style["color"])
    partial = np.array([bool(dot.stat.notes) for dot in dots])
    axes.plot(mean[partial], y[partial], linestyle="", markerfacecolor="white", **style)
    for absent in y[np.isnan(mean)]:
        axes.text(
            1,
            absent,
            "NA",
            transform=axes.get_yaxis_transform(),
            ha="right",
            va="center",
            size=5,
            c=style["color"],
        )
    return axes.plot(mean[~partial], y[~partial], linestyle="", **style)[0]


def _dots(cells: list[Cell], metric: str) -> list[Dot]:
    collapsed = {cell.setting for cell in cells if cell.collapsed}
    return [
        Dot(cell.setting + " (collapsed)" * (cell.setting in collapsed), cell.pair, cell.stat(metric))
        for cell in cells
    ]


def comparison(study: Study) -> Iterator[Plot]:
    domain = "ood" if "ood/ppl" in study.measured else "ind"
    discrete = [f"{domain}/ppl", "ood/degradation", "order/sensitivity", "order/learning_gap", "regret/raw"]
    for name, metrics, caption in (
        ("comparison", [*discrete, "motif/jaccard_2"], "Transfer and structure of each setting."),
        ("continuous", ["ind/mse", "ood/mse", "ind/r2", "ood/r2"], "The continuous baseline, standardised."),
    ):
        cells = [cell for cell in study.rows if cell.continuous == (name == "continuous")]
        dots = {MEASURES[one].title: _dots(cells, one) for one in metrics if one in study.measured}
        yield from _dot_plot(name, caption + KEY, dots)


def paired(study: Study, found: list[Difference]) -> Iterator[Plot]:
    dots = [
        Dot(
            f"{one.first.setting} \N{MINUS SIGN} {one.second.setting}",
            one.first.pair,
            Stat(one.bits and one.bits.estimate, notes=(one.withheld,) if one.withheld else ()),
            one.bits[1:] if one.bits and one.groups >= MIN_GROUPS else None,
        )
        for one in found
        if one.main
    ]
    caption = f"Paired regret differences. {method(study)} A hollow marker has no verdict."
    title = f"Regret difference (bits/token), 95% {'nested ' * study.nested}interval"
    yield from _dot_plot("paired", caption, {title: dots})


def probes(study: Study) -> Iterator[Plot]:
    if "probe/motion_ind_f1" not in study.measured:
        return
    domain = "ood" if "probe/motion_ood_f1" in study.measured else "ind"
    scores, untrained, chance = (
        {
            f"{probe.capitalize()} ({domain.upper()} macro-F1)": _dots(
                study.rows, f"probe/{probe}_{domain}_{c}f1"
            )
            for probe in PROBES
        }
        for c in ("", "untrained_", "chance_")
    )
    yield from _dot_plot(
        "probes", "Linear probes on frozen models." + KEY, scores, untrained=untrained, chance=chance
    )


def health(study: Study) -> Iterator[Plot]:
    names = ["tokens_per_s", "entropy", "top10_share"]
    streams = [stream for stream in study.streams(names) if stream.main]
    dots = {MEASURES[n].title: [Dot(s.cell.setting, s.label, s.stat(n)) for s in streams] for n in names}
    yield from _dot_plot("health", "Stream health." + KEY, dots)


def occupancy(study: Study) -> Iterator[Plot]:
    found: dict[Any, Any] = {}
    for stream in study.streams([]):
        result = stream.cell.finished[0].result
        if result and "distributions.json" in result.files and len(found) <= MAX_PANELS:
            for panel in occupancy_panels(result, stream.role, f"{stream.cell.setting}: {stream.label}"):
                found.setdefault((stream.label, panel.counts.tobytes()), panel)
    if found:
        caption = f"Token occupancy in the first seed and fold. {CAPTION}"
        caption += f" Only the first {MAX_PANELS} are drawn." * (len(found) > MAX_PANELS)
        yield Plot("occupancy", caption, draw_occupancy(list(found.values())[:MAX_PANELS]))


def heatmap(study: Study) -> Iterator[Plot]:
    metric = "ood/ppl" if "ood/ppl" in study.measured else "ind/ppl"
    cells = temporal_cells(study)
    maps = list(grouped(cells, lambda c: picked(c.params, lambda a: a not in (STRIDE, CONTEXT))).values())
    means = [mean for some in maps[:6] for cell in some if (mean := cell.stat(metric).mean)]
    if not means:
        return
    strides, contexts = (
        sorted({cell.params[axis] for cell in cells}, key=float) for axis in (STRIDE, CONTEXT)
    )
    caption = (
        f"{MEASURES[metric].title} by stride and context. A * marks a mean that lacks some seeds or folds."
    )
    caption += _cut(maps, 6, "maps") + _cut(strides, MAX_HEATMAP_SIDE, "strides")
    caption += _cut(contexts, MAX_HEATMAP_SIDE, "contexts")
    maps, strides, contexts = maps[:6], strides[:MAX_HEATMAP_SIDE], contexts[:MAX_HEATMAP_SIDE]
    figure, axes = panels(len(maps), 2 if len(contexts) <= 6 else 1, 0.9 + 0.3 * len(strides))
    norm = LogNorm(min(means), max(means) * 1.0001)
    for one, some in zip(axes, maps, strict=True):
        stats = {(cell.params[STRIDE], cell.params[CONTEXT]): cell.stat(metric) for cell in some}
        grid = [[stats.get((stride, context), Stat(None)) for context in contexts] for stride in strides]
        values = np.array([[stat.mean for stat in row] for row in grid], float)
        mesh = one.pcolormesh(range(len(contexts)), range(len(strides)), values, cmap="cividis", norm=norm)
        for (y, x), value in np.ndenumerate(values):
            text = (
                "NA"
                if np.isnan(value)
                else f"{value:.{2 if value < 100 else 0}f}" + "*" * bool(grid[y][x].notes)
            )
            one.text(
                x, y, text, ha="center", va="center", size=7, c="w" if value < norm.inverse(0.5) else "k"
            )
        others = picked(
            some[0].params, lambda a: a not in (STRIDE, CONTEXT, "direction", "dataset", "target")
        )
        one.set_title(wrapped(", ".join(filter(None, [some[0].pair, describe(others)])), 40))
        one.set_xticks(range(len(contexts)), contexts)
        one.set_yticks(range(len(strides)), strides)
        one.set(xlabel="Context (tokens)", ylabel="Stride (ms)")
    bar = figure.colorbar(
        mesh,
        ax=axes,
        label=MEASURES[metric].title,
        ticks=np.geomspace(norm.vmin, norm.vmax, 4),
        format="{x:.4g}",
    )
    bar.minorticks_off()
    yield Plot("stride_by_context", caption, figure)


def kneser_ney(study: Study) -> Iterator[Plot]:
    if "source/kn_bits_1" not in study.measured:
        return
    curves = {
        (stream.label, *(stream.stat(name).mean for name in KNESER_NEY)): stream
        for stream in reversed(study.streams(KNESER_NEY))
        if stream.main and stream.stat(KNESER_NEY[0]).mean is not None
    }
    if not (streams := list(reversed(curves.values()))):
        return
    # An n-gram model ignores the Transformer's settings, so they name no curve.
    named = [
        (
            describe(
                picked(
                    s.cell.params,
                    lambda a: (
                        not a.startswith(("model", "trainer", "direction")) and a not in ("dataset", "target")
                    ),
                )
            )
            or s.cell.about["tokenizer"],
            s,
        )
        for s in streams
    ]
    settings = list(dict.fromkeys(name for name, _ in named))
    datasets = grouped(named, lambda one: one[1].label)
    figure, axes = panels(min(len(datasets), 6), 3, 2.0)
    handles = {}
    for one, (dataset, some) in zip(axes, datasets.items(), strict=False):
        for name, stream in some:
            if (index := settings.index(name)) < MAX_LINES:
                bits = np.array([stream.stat(order).mean for order in KNESER_NEY], float)
                handles[name] = one.plot(np.arange(len(bits)) + 1, bits, **series(index))[0]
        one.set(title=wrapped(dataset), xlabel="Order", ylabel="Loss (bits/token)", xticks=range(1, 6))
    legend(figure, handles)
    caption = "Kneser-Ney cross-entropy by order, as means over seeds." + _cut(
        settings, MAX_LINES, "settings"
    )
    yield Plot("kneser_ney", caption + _cut(list(datasets), 6, "datasets"), figure)


def leaderboard(found: list[Board]) -> Iterator[Plot]:
    for board in found[:1]:
        title = "Mean forecast gain (bits/query)"
        gains, age, raw = (
            {
                title: [
                    Dot(row.setting, f"trained on {board.title}", row.mean(f"forecast/{{}}_{name}"))
                    for row in board.rows
                ]
            }
            for name in ("gain", "age_gain", "raw_gain")
        )
        yield from _dot_plot(
            "leaderboard", "Forecast gain." + KEY, gains, **{"age alone": age, "raw samples": raw}
        )
    for index, board in enumerate([board for board in found if not board.several_sources][:2]):
        yield from _rate_distortion(board, "rate_distortion" + f"_{index + 1}" * bool(index))


def _rate_distortion(board: Board, name: str) -> Iterator[Plot]:
    points = [
        (row.setting, score.cell, rate, error)
        for row in board.rows
        for score in row.of("ind")
        if (rate := score.cell.stat("ind/bits_per_s").mean) is not None
        and (error := score.cell.stat("distortion/ind_rms_deg").mean) is not None
    ]
    if not points:
        return
    features = grouped(enumerate(points[:MAX_ROWS]), lambda point: encoded_feature(point[1][1]))
    figure, axes = panels(len(features), 2 if len(features) == 4 else 3, 2.0, sharex=True)
    handles = {}
    for one, ((title, _), some) in zip(axes, features.items(), strict=True):
        for index, (setting, _, rate, error) in some:
            handles[setting] = one.plot(rate, error, linestyle="", markersize=5, **series(index))[0]
        one.set(title=wrapped(title), xlabel="Rate (bits/s)", ylabel="RMS distortion (°)")
        one.set_ylim(0, 1.15 * max(point[3] for _, point in some) or 1)
    axes[0].set_xlim(0, 1.1 * max(point[2] for point in points[:MAX_ROWS]) or 1)
    legend(figure, handles)
    caption = f"Rate and distortion on {board.title}. Distortion only compares quantizers within one panel: "
    yield Plot(name, caption + "one feature on one interface." + _cut(points, MAX_ROWS, "settings"), figure)
