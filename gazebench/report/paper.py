"""The section on the paper: its values beside ours, and its study of stride by context.

No other file of the report names a metric.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gazebench.evaluation.metric import Metric
from gazebench.report.drawing import Mark, Panel, Plot, chart
from gazebench.report.jobs import SweepJob, flat
from gazebench.report.paired import Contender, estimate
from gazebench.report.study import Condition, Row, Study, without
from gazebench.report.table import Table
from gazebench.report.tables import named
from gazebench.report.words import ALPHABETS, CONTEXT, MINUS, STRIDE, Entry, grouped, heading, number, unique
from gazebench.results.folder import LOADER

DATASETS = {"aea", "ritw", "egtea"}
PAIRED = ("ang_delta", "vq_delta")
AT_HORIZONS = ("ind/ppl", "ood/ppl", "ood/degradation", "regret/raw")


@cache
def paper() -> dict[str, Any]:
    return yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), LOADER)


def _settings(job: SweepJob) -> dict[str, Any]:
    interfaces = {
        f"interface.{job.about['source']}": job.about["event_interface"],
        f"interface.{job.about['target']}": job.about["target_event_interface"],
    }
    # An n-gram model has no context: it is matched with the study's own, and marked as another model.
    context = {"model.context_len": 8 if "interface.egtea" in interfaces else 16}
    settings = context | dict(flat(job.config)) | interfaces
    if settings.get("tokenizer.feature") == "Stride" and settings.get("tokenizer.range_deg") is None:
        # Results from before I-VT had this setting also had 2 degree cells.
        is_old = not any(key.endswith("event_interface.adapt_to") for key in settings)
        settings["tokenizer.range_deg"] = [24, 18] if is_old else [60, 45]
    return settings


def _pair(condition: Condition) -> str | None:
    names = [condition.about["source"], condition.about["target"]]
    if condition.about["simulated"] or not condition.results or not set(names) <= DATASETS:
        return None
    if condition.directions:
        return "both" if set(names) == {"aea", "ritw"} else None
    return " ".join(names)


def _matches(condition: Condition, when: dict[str, Any]) -> bool:
    own = paper()["tokenizers"][condition.about["tokenizer"]]
    wanted = paper()["required"] | {f"tokenizer.{key}": value for key, value in own.items()} | when
    # A setting that a result lacks does not apply to it, such as the interface of a third dataset.
    found = [_settings(way.first) for way in condition.ways if way.results]
    return all(settings.get(key, value) == value for settings in found for key, value in wanted.items())


def _differences(condition: Condition, metric: str = "regret/raw") -> tuple[str, ...]:
    settings = _settings(condition.first)
    protocol = paper()["protocol"] | (paper()["egtea_protocol"] if "interface.egtea" in settings else {})
    # No model takes part in a count of tokens.
    unused = ("model.", "trainer.") if metric.startswith(("source/", "motif/")) else ()
    differing = (key for key in protocol if settings.get(key) != protocol[key][0])
    return unique(protocol[key][1] for key in differing if not key.startswith(unused))


def paper_tables(study: Study) -> Iterator[Table]:
    rows: dict[str, list[list[Entry | str]]] = {"paper": [], "paper_apart": []}
    conditions = [condition for condition in study.with_pooled if _pair(condition)]
    for condition, fact in itertools.product(conditions, paper()["facts"]):
        values = fact["values"].get(condition.about["tokenizer"], {})
        if fact["pair"] == _pair(condition) and values and _matches(condition, fact.get("when", {})):
            rows["paper_apart" if fact.get("apart") else "paper"] += [
                _entries(Row(condition, condition.pair), study.declared[name], fact, values[name])
                for name in filter(study.declared.__contains__, values)
            ]
    defaults = [own for own in conditions if own.about["tokenizer"] in PAIRED and _matches(own, {})]
    for first, second in itertools.permutations(defaults if "regret/raw" in study.declared else [], 2):
        same = without(first.params, ["tokenizer"]) == without(second.params, ["tokenizer"])
        is_pair = (
            first.about["tokenizer"],
            second.about["tokenizer"],
        ) == PAIRED and first.pair == second.pair
        if same and is_pair and (theirs := paper()["paired"].get(_pair(first))):
            sides = [Contender("", study.declared["regret/raw"], [Row(side, "")]) for side in (first, second)]
            name = Entry(
                f"{first.setting} {MINUS} {second.setting}", sides[0].label.notes + sides[1].label.notes
            )
            notes = _differences(first) + (() if study.nested else (paper()["notes"]["nested"],))
            entries = [estimate(*sides).entry, Entry(theirs.replace("-", MINUS), notes)]
            rows["paper"].append([name, first.pair, "Paired regret difference", "4.1", *entries])
    header = ["Setting", "Transfer", "Measure", "Section", "Ours", "Paper"]
    for table, (title, caption) in paper()["tables"].items():
        yield Table(table, title, caption, header, rows[table], names=3, folded=table != "paper")


def _entries(row: Row, metric: Metric, fact: dict[str, Any], theirs: str) -> list[Entry | str]:
    notes = (*map(paper()["notes"].get, fact.get("notes", [])), *_differences(row.condition, metric.name))
    if fact.get("nats"):
        notes += (f"the paper gives {theirs} with no unit, which we read as nats",)
        theirs = number(float(theirs) / math.log(2), 2)
    setting, values = (
        named(row._replace(role=metric.role), [metric]),
        Entry(theirs.replace("-", MINUS), notes),
    )
    return [setting, row.label, heading(metric, True), fact["where"], row.mean(metric), values]


def stride_by_context(study: Study) -> Iterator[Plot | Table]:
    """Section 4.4."""
    metrics = [study.declared[name] for name in AT_HORIZONS if name in study.declared]
    if not (metrics and {STRIDE, CONTEXT} <= set(study.sweep.axes)) or study.sweep.objective:
        return
    metric, marks = metrics[:2][-1], []
    cells = {
        own: (float(own.params[STRIDE]), int(own.params[CONTEXT]))
        for own in study.conditions
        if own.about["vocab_size"]
    }
    for own, (stride_ms, context) in sorted(cells.items(), key=lambda cell: cell[1]):
        title = f"{own.named(STRIDE, CONTEXT)}, stride {stride_ms:g} ms"
        panel = Panel("Context (tokens)", heading(metric, True), title)
        marks.append(Mark(panel, own.pair, context, Row(own, "").mean(metric)))
    caption = "Each stride has its own tokens, and so its own panel and scale."
    yield from chart("stride_by_context", caption, marks, [metric], joined=True)
    horizons, rows = grouped(cells, lambda own: (math.prod(cells[own]), own.pair)), list[list[Entry | str]]()
    for (horizon_ms, pair), matched in sorted(horizons.items()):
        for row in (Row(own, pair) for own in matched if len({cells[own] for own in matched}) > 1):
            rows.append([named(row, metrics), pair, f"{horizon_ms:g}", *map(row.mean, metrics)])
    header = ["Setting", "Transfer", "Horizon (ms)", *(heading(metric, True) for metric in metrics)]
    caption = f"Settings with the same product of stride and context. {ALPHABETS}"
    yield Table("matched_horizons", "Matched horizons", caption, header, rows, metrics)
