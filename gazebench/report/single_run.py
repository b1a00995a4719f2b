"""The pictures of one run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gazebench.data.recording import SACCADE
from gazebench.report.drawing import COLOURS, legend, log_scale, panels, save, styled, wrapped
from gazebench.report.occupancy import draw_occupancy, occupancy_panels
from gazebench.report.study import caveats
from gazebench.results.folder import FIGURES, Result


def render(result: Result) -> dict[str, bytes]:
    names = {role: f"{result.about[role]} ({role})" for role in result.datasets}
    with styled():
        figures = {
            "trace": _traces(result.json("trace.json"), names),
            "amplitudes": _amplitudes(result.json("distributions.json"), names),
        }
        if found := [panel for role, name in names.items() for panel in occupancy_panels(result, role, name)]:
            figures["occupancy"] = draw_occupancy(found)
        if "curves.json" in result.files and (curves := result.json("curves.json")):
            figures["training"] = _curves(curves)
        notes = caveats([result.about])
        return {f"{FIGURES}/{name}.png": save(figure, notes, "png")[0] for name, figure in figures.items()}


def _traces(traces: dict[str, Any], names: dict[str, str]) -> Figure:
    figure, axes = panels(len(names), 1, 2.2)
    figure.set_figwidth(9)
    handles: dict[str, Any] = {}
    for one, (role, name) in zip(axes, names.items(), strict=True):
        samples, events = (
            {k: np.array(v) for k, v in traces[role][p].items()} for p in ("samples", "events")
        )
        gaps = np.flatnonzero(np.diff(samples["segment"])) + 1
        for angle, colour in zip(("yaw", "pitch"), COLOURS, strict=False):
            line = (
                np.insert(samples[key].astype(float), gaps, np.nan) for key in ("time_ms", f"{angle}_deg")
            )
            handles[angle] = one.plot(next(line) / 1000, next(line), color=colour)[0]
            centres = one.plot(events["time_ms"] / 1000, events[f"{angle}_deg"], "k.", markersize=2.5)
        spans_s = np.stack([events["start_ms"], events["end_ms"] - events["start_ms"]], axis=1) / 1000
        handles["event centre"] = centres[0]
        handles["saccade"] = one.broken_barh(
            spans_s[events["kind"] == SACCADE].tolist(),
            (0, 1),
            transform=one.get_xaxis_transform(),
            color="#CCCCCC",
        )
        if len(time_s := samples["time_ms"] / 1000) > 1:  # a long fixation reaches beyond the excerpt
            one.set_xlim(time_s[0], time_s[-1])
        title = wrapped(f"{name}: {traces[role]['recording']}", 120)
        one.set(title=title, xlabel="Time (s)", ylabel="Angle (°)")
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
    for one, (model, curve) in zip(axes, curves.items(), strict=True):
        for side, colour, style in zip(("train", "validation"), COLOURS, ("o--", "s-"), strict=False):
            points = [(point["step"], point[f"{side}_bits"]) for point in curve if f"{side}_bits" in point]
            handles[side] = one.plot(*np.reshape(points, (-1, 2)).T, style, color=colour, markersize=2.5)[0]
        one.set(title=f"{model.capitalize()} model", xlabel="Step", ylabel="Loss (bits/token)")
    legend(figure, handles)
    return figure
