"""The paper's study of stride by context, from its section 4.4."""

from collections.abc import Iterator

import numpy as np

from gazebench.report.drawing import Plot, cut, panels, wrapped
from gazebench.report.study import (
    CONTEXT,
    PAIR_AXES,
    STRIDE,
    Condition,
    Row,
    Study,
    describe,
    grouped,
    without,
)
from gazebench.report.table import Table, heading, number, shown
from gazebench.report.tables import ALPHABETS, named

MAX_MAPS, MAX_SIDE = 6, 10
METRICS = ("ind/ppl", "ood/ppl", "ood/degradation", "regret/raw")


def stride_by_context(study: Study) -> Iterator[Plot | Table]:
    conditions = [condition for condition in study.conditions if condition.about["vocab_size"]]
    if (
        conditions
        and {STRIDE, CONTEXT} <= set(study.sweep.axes)
        and "ind/ppl" in study.declared
        and not study.sweep.objective
    ):
        yield _heatmap(study, conditions)
        yield _horizons(study, conditions)


def _heatmap(study: Study, conditions: list[Condition]) -> Plot:
    metric = study.declared.get("ood/ppl") or study.declared["ind/ppl"]
    maps = list(grouped(conditions, lambda found: without(found.params, [STRIDE, CONTEXT])).values())
    strides, contexts = (
        sorted({found.params[axis] for found in conditions}, key=float) for axis in (STRIDE, CONTEXT)
    )
    caption = (
        f"{heading(metric, True)}. Each stride has its own tokens, so compare along a row only: "
        "colour shows how far a value is above its row's lowest. A * marks a mean with a caveat."
    )
    caption += (
        cut(maps, MAX_MAPS, "maps") + cut(strides, MAX_SIDE, "strides") + cut(contexts, MAX_SIDE, "contexts")
    )
    maps, strides, contexts = maps[:MAX_MAPS], strides[:MAX_SIDE], contexts[:MAX_SIDE]
    figure, axes = panels(len(maps), 2 if len(contexts) <= 6 else 1, 0.8 + 0.3 * len(strides))
    for panel, same in zip(axes, maps, strict=True):
        rows = {(found.params[STRIDE], found.params[CONTEXT]): Row(found, found.pair) for found in same}
        means = [[rows[stride, context].mean(metric) for context in contexts] for stride in strides]
        values = np.ma.masked_invalid(np.array([[mean.value for mean in line] for line in means], float))
        above = 100 * (values / values.min(axis=1, keepdims=True) - 1)
        mesh = panel.pcolormesh(
            range(len(contexts)), range(len(strides)), above, cmap="Oranges", vmin=0, vmax=40
        )
        for y, x in np.ndindex(values.shape):
            value, _, notes = means[y][x]
            mark = "*" if notes or named(rows[strides[y], contexts[x]], [metric]).notes else ""
            text = "NA" if value is None else number(value, 2 if value < 100 else 0) + mark
            panel.text(x, y, text, ha="center", va="center", size=7, color="w" if above[y, x] > 28 else "k")
        others = describe(without(same[0].params, [STRIDE, CONTEXT, *PAIR_AXES]))
        panel.set_xticks(range(len(contexts)), contexts)
        panel.set_yticks(range(len(strides)), strides)
        panel.set(
            title=wrapped(f"{same[0].pair}\n{others}".strip(), 40),
            xlabel="Context (tokens)",
            ylabel="Stride (ms)",
        )
    figure.colorbar(mesh, ax=axes, label="Above the row's lowest (%)", extend="max")
    return Plot("stride_by_context", caption, figure, [metric])


def _horizons(study: Study, conditions: list[Condition]) -> Table:
    metrics = [study.declared[name] for name in METRICS if name in study.declared]
    header = ["Setting", "Transfer", "Horizon (ms)", *(heading(metric, True) for metric in metrics)]
    caption = f"Settings with the same product of stride and context. {ALPHABETS}"
    table = Table("matched_horizons", "Matched horizons", caption, header, metrics=metrics)
    horizons = grouped(
        conditions, lambda found: (float(found.params[STRIDE]) * int(found.params[CONTEXT]), found.pair)
    )
    for (horizon_ms, pair), matched in sorted(horizons.items(), key=lambda item: item[0][0]):
        if len({found.params[STRIDE] for found in matched}) > 1:
            for row in (Row(found, pair) for found in matched):
                entries = [shown(row.mean(metric), metric.digits) for metric in metrics]
                table.add([named(row, metrics), pair, f"{horizon_ms:g}", *entries])
    return table
