"""The pictures of one run."""

from collections.abc import Iterator
from itertools import pairwise, product
from statistics import geometric_mean
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gazebench.data.recording import SACCADE
from gazebench.report import occupancy
from gazebench.report.drawing import COLOURS, Mark, Panel, chart, legend, panels, save, styled, wrapped
from gazebench.report.study import caveats
from gazebench.report.words import Entry
from gazebench.results.folder import FIGURES, Result
from gazebench.store.keys import digest

_drawn: dict[str, dict[str, bytes]] = {}  # the pictures of streams, which a sweep's seeds and folds share


def render(result: Result) -> dict[str, bytes]:
    with styled():
        trace = _saved({"trace": _traces(result.json("trace.json"), _names(result))}, result)
    return trace | shared_figures(result)


def shared_figures(result: Result) -> dict[str, bytes]:
    """Those that show no one's gaze or id."""
    names, distributions = _names(result), result.json("distributions.json")
    key = digest(names, caveats([result.about]), distributions, result.json("tokenizer.json"))
    with styled():
        if key not in _drawn:
            figures = _lines("amplitudes", _amplitudes(distributions, names))
            if maps := [own for role in names for own in occupancy.maps(result, role, names[role])]:
                figures["occupancy"] = occupancy.draw(maps)
            _drawn[key] = _saved(figures, result)
        curves = result.json("curves.json") if "curves.json" in result.files else {}
        return _drawn[key] | _saved(_lines("training", _curves(curves)), result)


def _lines(name: str, marks: Iterator[Mark]) -> dict[str, Figure]:
    return {plot.name: plot.figure for plot in chart(name, "", list(marks), joined=True)}


def _names(result: Result) -> dict[str, str]:
    return {role: f"{result.about[role]} ({role})" for role in result.datasets}


def _saved(figures: dict[str, Figure], result: Result) -> dict[str, bytes]:
    notes = caveats([result.about])
    return {f"{FIGURES}/{name}.png": save(figure, notes, "png")[0] for name, figure in figures.items()}


def _traces(traces: dict[str, Any], names: dict[str, str]) -> Figure:
    figure, axes = panels(len(names), 1, 2.2)
    figure.set_figwidth(9)
    handles: dict[str, Any] = {}
    for panel, (role, name) in zip(axes, names.items(), strict=True):
        samples, events = traces[role]["samples"], traces[role]["events"]
        gaps = np.flatnonzero(np.diff(samples["segment"])) + 1
        for angle, colour in zip(("yaw", "pitch"), COLOURS, strict=False):
            line = np.array([np.divide(samples["time_ms"], 1000), samples[f"{angle}_deg"]], float)
            handles[angle] = panel.plot(*np.insert(line, gaps, np.nan, axis=1), color=colour)[0]
            centres = np.divide(events["time_ms"], 1000), events[f"{angle}_deg"]
            handles["event centre"] = panel.plot(*centres, "k.", markersize=2.5)[0]
        if line.shape[1] > 1:  # a long fixation reaches beyond the excerpt
            panel.set_xlim(line[0, 0], line[0, -1])
        for kind, start_ms, end_ms in zip(events["kind"], events["start_ms"], events["end_ms"], strict=True):
            if kind == SACCADE:
                handles["saccade"] = panel.axvspan(start_ms / 1000, end_ms / 1000, color="#CCCCCC", lw=0)
        title = ": ".join(filter(None, [name, traces[role]["recording"], traces[role].get("fault")]))
        panel.set(title=wrapped(title, 120), xlabel="Time (s)", ylabel="Right or up (°)")
    legend(figure, handles)
    return figure


def _amplitudes(distributions: dict[str, Any], names: dict[str, str]) -> Iterator[Mark]:
    panel = Panel("Distance between successive fixations (°)", "Share (%)")
    for role, name in names.items():
        counts = distributions[role]["amplitude_counts"]
        for count, edges_deg in zip(counts, pairwise(distributions["amplitude_edges_deg"]), strict=True):
            yield Mark(panel, name, geometric_mean(edges_deg), Entry(value=100 * count / max(sum(counts), 1)))


def _curves(curves: dict[str, list[dict[str, float]]]) -> Iterator[Mark]:
    for model, curve in curves.items():
        panel = Panel("Step", "Loss (bits/token)", f"{model.replace('_', ' ').capitalize()} model")
        for side, point in product(("train", "validation"), curve):
            if f"{side}_bits" in point:
                yield Mark(panel, side, point["step"], Entry(value=point[f"{side}_bits"]))
