"""The paper's values beside ours, where a result has the paper's datasets and settings."""

import itertools
import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gazebench.evaluation.metric import Metric
from gazebench.report import PAPER
from gazebench.report.jobs import LOADER, SweepJob
from gazebench.report.paired import Contender, estimate
from gazebench.report.study import Condition, Row, Study, unique, without
from gazebench.report.table import MINUS, Noted, Table, heading, number, shown
from gazebench.report.tables import named

DATASETS = {"aea", "ritw", "egtea"}
PAIRED = ("ang_delta", "vq_delta")


@cache
def paper() -> dict[str, Any]:
    return yaml.load(Path(__file__).with_name(PAPER).read_bytes(), LOADER)


def _flat(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif key in ("feature", "quantizer") and str(value).startswith("gazebench."):
            yield prefix + key, value.rpartition(".")[2]
        else:
            yield prefix + key, value


def _settings(job: SweepJob) -> dict[str, Any]:
    interfaces = {
        f"interface.{job.about['source']}": job.about["event_interface"],
        f"interface.{job.about['target']}": job.about["target_event_interface"],
    }
    # An n-gram model has no context: it is matched with the study's own, and marked as another model.
    context = {"model.context_len": 8 if "interface.egtea" in interfaces else 16}
    settings = context | dict(_flat(job.config)) | interfaces
    if settings.get("tokenizer.feature") == "Stride" and settings.get("tokenizer.range_deg") is None:
        # Results from before I-VT had this setting also had 2 degree cells.
        is_old = not any(key.endswith("event_interface.adapt_to") for key in settings)
        settings["tokenizer.range_deg"] = [24, 18] if is_old else [60, 45]
    return settings


def _pair(condition: Condition) -> str | None:
    names = [condition.about["source"], condition.about["target"]]
    if condition.about["simulated"] or not condition.finished or not set(names) <= DATASETS:
        return None
    if condition.directions:
        return "both" if set(names) == {"aea", "ritw"} else None
    return " ".join(names)


def _matches(condition: Condition, when: dict[str, Any]) -> bool:
    own = paper()["tokenizers"][condition.about["tokenizer"]]
    wanted = paper()["required"] | {f"tokenizer.{key}": value for key, value in own.items()} | when
    # A setting that a result lacks does not apply to it, such as the interface of a third dataset.
    found = [_settings(way.first) for way in condition.directions or [condition] if way.finished]
    return all(settings.get(key, value) == value for settings in found for key, value in wanted.items())


def _differences(condition: Condition, metric: str = "regret/raw") -> tuple[str, ...]:
    settings = _settings(condition.first)
    protocol = paper()["protocol"] | (paper()["egtea_protocol"] if "interface.egtea" in settings else {})
    # No model takes part in a count of tokens.
    unused = ("model.", "trainer.") if metric.startswith(("source/", "motif/")) else ()
    notes = [
        note
        for key, (value, note) in protocol.items()
        if settings.get(key) != value and not key.startswith(unused)
    ]
    return tuple(dict.fromkeys(notes))


def paper_tables(study: Study) -> Iterator[Table]:
    header, captions = ["Setting", "Transfer", "Measure", "Section", "Ours", "Paper"], paper()["captions"]
    beside = Table("paper", "Beside the paper", captions["beside"], header, 4, 3)
    apart = Table("paper_apart", "Values that do not compare", captions["apart"], header, 4, 3, folded=True)
    conditions = [condition for condition in study.with_pooled if _pair(condition)]
    for condition, fact in itertools.product(conditions, paper()["facts"]):
        values = fact["values"].get(condition.about["tokenizer"], {})
        if fact["pair"] == _pair(condition) and values and _matches(condition, fact.get("when", {})):
            for name in filter(study.declared.__contains__, values):
                table = apart if fact.get("apart") else beside
                table.add(_entries(Row(condition, condition.pair), study.declared[name], fact, values[name]))
    for first, second in itertools.product(*(_defaults(conditions, name) for name in PAIRED)):
        same = without(first.params, ["tokenizer"]) == without(second.params, ["tokenizer"])
        if same and "regret/raw" in study.declared and (theirs := paper()["paired"].get(_pair(first))):
            sides = [Contender("", study.declared["regret/raw"], [Row(side, "")]) for side in (first, second)]
            name = Noted(f"{first.setting} {MINUS} {second.setting}", unique(sides[0].flags + sides[1].flags))
            notes = _differences(first) + (() if study.nested else (paper()["notes"]["nested"],))
            entries = [estimate(sides, study.nested).shown(), Noted(theirs.replace("-", MINUS), notes)]
            beside.add([name, first.pair, "Paired regret difference", "4.1", *entries])
    yield from (beside, apart)


def _defaults(conditions: list[Condition], tokenizer: str) -> list[Condition]:
    named = (found for found in conditions if found.about["tokenizer"] == tokenizer and not found.directions)
    return [found for found in named if _matches(found, {})]


def _entries(row: Row, metric: Metric, fact: dict[str, Any], theirs: str) -> list[Noted | str]:
    notes = (
        *(paper()["notes"][note] for note in fact.get("notes", [])),
        *_differences(row.condition, metric.name),
    )
    if fact.get("nats"):
        notes += (f"the paper gives {theirs} with no unit, which we read as nats",)
        theirs = number(float(theirs) / math.log(2), 2)
    labels: list[Noted | str] = [
        named(row._replace(role=metric.role), [metric]),
        row.label,
        heading(metric, True),
    ]
    return [
        *labels,
        fact["where"],
        shown(row.mean(metric), metric.digits),
        Noted(theirs.replace("-", MINUS), notes),
    ]
