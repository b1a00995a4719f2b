"""The pictures of panel run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gazebench.data.recording import SACCADE
from gazebench.report.drawing import COLOURS, legend, log_scale, panels, save, styled, wrapped
from gazebench.report.occupancy import draw_occupancy, occupancy_panels
from gazebench.report.study import caveats
from gazebench.results.folder import FIGURES, Result
from gazebench.store.keys import digest

_drawn: dict[str, dict[str, bytes]] = {}  # the pictures of streams, which a sweep's seeds and folds share


def render(result: Result) -> dict[str, bytes]:
    with styled():
        trace = _saved({"trace": _traces(result.json("trace.json"), _names(result))}, result)
    return trace | shared_figures(result)


def shared_figures(result: Result) -> dict[str, bytes]:
    """Those that show no one's gaze or id."""
    names, figures = _names(result), {}
    key = digest(
        names, caveats([result.about]), result.json("distributions.json"), result.json("tokenizer.json")
    )
    with styled():
        if key not in _drawn:
            figures["amplitudes"] = _amplitudes(result.json("distributions.json"), names)
            if maps := [panel for role in names for panel in occupancy_panels(result, role, names[role])]:
                figures["occupancy"] = draw_occupancy(maps)
            _drawn[key] = _saved(figures, result)
        curves = result.json("curves.json") if "curves.json" in result.files else {}
        return _drawn[key] | _saved({"training": _curves(curves)} if curves else {}, result)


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
        samples, events = (
            {k: np.array(v) for k, v in traces[role][p].items()} for p in ("samples", "events")
        )
        gaps = np.flatnonzero(np.diff(samples["segment"])) + 1
        for angle, colour in zip(("yaw", "pitch"), COLOURS, strict=False):
            line = (
                np.insert(samples[key].astype(float), gaps, np.nan) for key in ("time_ms", f"{angle}_deg")
            )
            handles[angle] = panel.plot(next(line) / 1000, next(line), color=colour)[0]
            centres = panel.plot(events["time_ms"] / 1000, events[f"{angle}_deg"], "k.", markersize=2.5)
        spans_s = np.stack([events["start_ms"], events["end_ms"] - events["start_ms"]], axis=1) / 1000
        handles["event centre"] = centres[0]
        handles["saccade"] = panel.broken_barh(
            spans_s[events["kind"] == SACCADE].tolist(),
            (0, 1),
            transform=panel.get_xaxis_transform(),
            color="#CCCCCC",
        )
        if len(time_s := samples["time_ms"] / 1000) > 1:  # a long fixation reaches beyond the excerpt
            panel.set_xlim(time_s[0], time_s[-1])
        title = wrapped(
            ": ".join(filter(None, [name, traces[role]["recording"], traces[role].get("fault")])), 120
        )
        panel.set(title=title, xlabel="Time (s)", ylabel="Right or up (°)")
    legend(figure, handles)
    return figure


def _amplitudes(distributions: dict[str, Any], names: dict[str, str]) -> Figure:
    figure, (axes,) = panels(1, 1, 2.4)
    handles = {}
    for (role, name), colour, dashes in zip(names.items(), COLOURS, ("-", "--"), strict=False):
        counts = np.array(distributions[role]["amplitude_counts"])
        percent = 100 * counts / max(counts.sum(), 1)
        handles[name] = axes.stairs(percent, distributions["amplitude_edges_deg"], color=colour, ls=dashes)
    log_scale(axes, "x")
    axes.set(xlabel="Distance between successive fixations (°)", ylabel="Share (%)")
    legend(figure, handles)
    return figure


def _curves(curves: dict[str, list[dict[str, float]]]) -> Figure:
    figure, axes = panels(len(curves), 3, 2.2)
    handles = {}
    for panel, (model, curve) in zip(axes, curves.items(), strict=True):
        for side, colour, style in zip(("train", "validation"), COLOURS, ("o--", "s-"), strict=False):
            points = [(point["step"], point[f"{side}_bits"]) for point in curve if f"{side}_bits" in point]
            handles[side] = panel.plot(*np.reshape(points, (-1, 2)).T, style, color=colour, markersize=2.5)[0]
        panel.set(
            title=f"{model.replace('_', ' ').capitalize()} model", xlabel="Step", ylabel="Loss (bits/token)"
        )
    legend(figure, handles)
    return figure
