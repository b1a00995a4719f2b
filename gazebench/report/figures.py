"""The figures that fit a sweep's axes. Each is bounded in size; the tables hold the rest."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from gazebench.evaluation.bootstrap import MIN_GROUPS
from gazebench.report.dots import MAX_ROWS, Dot, Panels, dot_plot
from gazebench.report.drawing import Plot, cut, legend, panels, series, wrapped
from gazebench.report.leaderboard import Board, encoded_feature
from gazebench.report.measures import KNESER_NEY, MEASURES, PROBES, temporal_cells
from gazebench.report.occupancy import CAPTION, Panel, draw_occupancy, occupancy_panels
from gazebench.report.paired import Difference, method
from gazebench.report.pooling import Stat
from gazebench.report.study import CONTEXT, PAIR_AXES, STRIDE, Cell, Study, describe, grouped, picked

MAX_PANELS, MAX_MAPS, MAX_LINES, MAX_HEATMAP_SIDE = 6, 16, 12, 10
KEY = " Bars are standard deviations over seeds. A hollow marker lacks some seeds or folds."


def _dots(cells: list[Cell], metric: str) -> list[Dot]:
    marks = {cell.setting: " (collapsed)" for cell in cells if cell.collapsed}
    return [Dot(cell.setting + marks.get(cell.setting, ""), cell.pair, cell.stat(metric)) for cell in cells]


def comparison(study: Study) -> Iterator[Plot]:
    discrete = [f"{study.domain}/ppl", "ood/degradation", "order/sensitivity", "order/learning_gap"]
    for name, metrics, caption in (
        (
            "comparison",
            [*discrete, "regret/raw", "motif/jaccard_2"],
            "Transfer and structure of each setting.",
        ),
        ("continuous", ["ind/mse", "ood/mse", "ind/r2", "ood/r2"], "The continuous baseline, standardised."),
    ):
        cells = [cell for cell in study.rows if cell.continuous == (name == "continuous")]
        yield from dot_plot(name, caption + KEY, {MEASURES[one].title: _dots(cells, one) for one in metrics})


def paired(study: Study, found: list[Difference]) -> Iterator[Plot]:
    dots = [
        Dot(
            one.name,
            one.first.pair,
            Stat(one.bits.estimate if one.bits else None, notes=(one.withheld,) if one.withheld else ()),
            one.bits[1:] if one.bits and one.groups >= MIN_GROUPS else None,
        )
        for one in found
        if one.main
    ]
    caption = f"Paired regret differences. {method(study)} A hollow marker has no verdict."
    yield from dot_plot(
        "paired", caption, {f"Regret difference{', nested' * study.nested} (bits/token)": dots}
    )


def probes(study: Study) -> Iterator[Plot]:
    def scores(kind: str) -> Panels:
        return {
            f"{probe.capitalize()} (macro-F1)": _dots(study.rows, f"probe/{probe}_{study.domain}_{kind}f1")
            for probe in PROBES
        }

    caption = (
        f"Linear probes on frozen models, scored on the {'target' if study.domain == 'ood' else 'source'}."
    )
    if "probe/motion_ind_f1" in study.measured:
        controls = {"untrained": scores("untrained_"), "chance": scores("chance_")}
        yield from dot_plot("probes", caption + KEY, scores(""), controls)


def health(study: Study) -> Iterator[Plot]:
    names = ["tokens_per_s", "entropy", "top10_share"]
    streams = study.streams()
    dots = {MEASURES[n].title: [Dot(s.cell.setting, s.label, s.stat(n)) for s in streams] for n in names}
    yield from dot_plot("health", "Stream health." + KEY, dots)


def occupancy(study: Study) -> Iterator[Plot]:
    found: dict[tuple[str, str, bytes], Panel] = {}
    for stream in study.streams():
        if len(found) <= MAX_MAPS and (result := stream.cell.finished[0].result):
            setting = stream.cell.tokens_setting
            for panel in occupancy_panels(result, stream.role, f"{setting}\n{stream.label}"):
                found.setdefault((setting, stream.label, panel.counts.tobytes()), panel)
    if found:
        caption = f"Token occupancy in the first seed and fold. {CAPTION}"
        caption += f" Only the first {MAX_MAPS} maps are drawn." * (len(found) > MAX_MAPS)
        yield Plot("occupancy", caption, draw_occupancy(list(found.values())[:MAX_MAPS]))


def heatmap(study: Study) -> Iterator[Plot]:
    metric, cells = f"{study.domain}/ppl", temporal_cells(study)
    maps = list(grouped(cells, lambda c: picked(c.params, lambda a: a not in (STRIDE, CONTEXT))).values())
    if not (
        means := [mean for some in maps[:MAX_PANELS] for cell in some if (mean := cell.stat(metric).mean)]
    ):
        return
    strides, contexts = (sorted({cell.params[a] for cell in cells}, key=float) for a in (STRIDE, CONTEXT))
    title = MEASURES[metric].title
    caption = f"{title} by stride and context. A * marks a mean that lacks some seeds or folds."
    caption += cut(maps, MAX_PANELS, "maps") + cut(strides, MAX_HEATMAP_SIDE, "strides")
    caption += cut(contexts, MAX_HEATMAP_SIDE, "contexts")
    maps, strides, contexts = maps[:MAX_PANELS], strides[:MAX_HEATMAP_SIDE], contexts[:MAX_HEATMAP_SIDE]
    figure, axes = panels(len(maps), 2 if len(contexts) <= 6 else 1, 0.8 + 0.3 * len(strides))
    levels = np.geomspace(min(means) / 1.001, max(means) * 1.001, 5)
    norm = LogNorm(levels[0], levels[-1])
    for one, some in zip(axes, maps, strict=True):
        stats = {(cell.params[STRIDE], cell.params[CONTEXT]): cell.stat(metric) for cell in some}
        values = np.array(
            [[stats[stride, context].mean for context in contexts] for stride in strides], float
        )
        mesh = one.pcolormesh(range(len(contexts)), range(len(strides)), values, cmap="cividis", norm=norm)
        for (y, x), value in np.ndenumerate(values):
            text = _perplexity(value) + "*" * bool(stats[strides[y], contexts[x]].notes)
            colour = "white" if value < levels[2] else "black"
            one.text(x, y, "NA" if np.isnan(value) else text, ha="center", va="center", size=7, color=colour)
        others = picked(some[0].params, lambda axis: axis not in (STRIDE, CONTEXT, *PAIR_AXES))
        one.set_title(wrapped(some[0].pair + f", {describe(others)}" * bool(others), 40))
        one.set_xticks(range(len(contexts)), contexts)
        one.set_yticks(range(len(strides)), strides)
        one.set(xlabel="Context (tokens)", ylabel="Stride (ms)")
    bar = figure.colorbar(
        mesh,
        ax=axes,
        label=title,
        ticks=levels,
    )
    bar.set_ticklabels([_perplexity(level) for level in levels])
    bar.minorticks_off()
    yield Plot("stride_by_context", caption, figure)


def _perplexity(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def kneser_ney(study: Study) -> Iterator[Plot]:
    streams = [stream for stream in study.streams() if stream.stat(KNESER_NEY[0]).mean is not None]
    if not streams:
        return
    settings = list(grouped(streams, lambda stream: stream.cell.tokens_setting))
    datasets = grouped(streams, lambda stream: stream.label)
    figure, axes = panels(min(len(datasets), MAX_PANELS), 3, 2.0)
    handles, orders = {}, range(1, len(KNESER_NEY) + 1)
    for one, (dataset, some) in zip(axes, datasets.items(), strict=False):
        for setting, (stream, *_) in grouped(some, lambda stream: stream.cell.tokens_setting).items():
            if (index := settings.index(setting)) < MAX_LINES:
                bits = np.array([stream.stat(name).mean for name in KNESER_NEY], float)
                handles[setting] = one.plot(orders, bits, **series(index))[0]
        one.set(title=wrapped(dataset), xlabel="Order", ylabel="Loss (bits/token)", xticks=orders)
    legend(figure, handles)
    caption = "Kneser-Ney cross-entropy by order, as means over seeds." + cut(settings, MAX_LINES, "settings")
    yield Plot("kneser_ney", caption + cut(datasets, MAX_PANELS, "datasets"), figure)


def leaderboard(found: list[Board]) -> Iterator[Plot]:
    def gains(name: str) -> Panels:
        label, pattern = f"trained on {found[0].title}", f"forecast/{{}}_{name}"
        dots = [Dot(row.setting, label, row.mean(pattern)) for row in found[0].rows]
        return {"Mean forecast gain (bits/query)": dots}

    if found:
        controls = {"age alone": gains("age_gain"), "raw samples": gains("raw_gain")}
        yield from dot_plot("leaderboard", "Forecast gain." + KEY, gains("gain"), controls)
    for index, board in enumerate([board for board in found if not board.several_sources][:MAX_PANELS]):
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
    figure, axes = panels(len(features), 2 if len(features) == 4 else 3, 1.8)
    handles: dict[str, Any] = {}
    for one, ((title, _), some) in zip(axes, features.items(), strict=True):
        for index, (setting, _, rate, error) in some:
            handles[setting] = one.plot(rate, error, linestyle="", markersize=5, **series(index))[0]
        one.set(title=wrapped(title, 30), xlabel="Rate (bits/s)", ylabel="RMS distortion (°)")
        one.set_xlim(0, 1.15 * max(point[2] for _, point in some) or 1)
        one.set_ylim(0, 1.15 * max(point[3] for _, point in some) or 1)
    legend(figure, handles)
    caption = f"Rate and distortion on {board.title}. Distortion only compares quantizers within one panel: "
    yield Plot(name, caption + "one feature on one interface." + cut(points, MAX_ROWS, "settings"), figure)
