"""The paper's values beside ours, where a result has the paper's datasets and settings."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gazebench.report.jobs import LOADER, Job
from gazebench.report.measures import MEASURES, Measure
from gazebench.report.paired import Difference
from gazebench.report.study import Cell, Study
from gazebench.report.table import MINUS, Entry, Table, shown

DATASETS = {"aea", "ritw", "egtea"}
PAIRED = ("ang_delta", "vq_delta")


@cache
def paper() -> dict[str, Any]:
    return yaml.load(Path(__file__).with_name("paper.yaml").read_bytes(), LOADER)


def _flat(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif key in ("feature", "quantizer") and str(value).startswith("gazebench."):
            yield prefix + key, value.rpartition(".")[2]
        else:
            yield prefix + key, value


def _settings(job: Job) -> dict[str, Any]:
    interfaces = {
        f"interface.{job.about['source']}": job.about["event_interface"],
        f"interface.{job.about['target']}": job.about["target_event_interface"],
    }
    # An n-gram model has no context: it is matched with the study's own, and marked as another model.
    context = {"model.context_len": 8 if "interface.egtea" in interfaces else 16}
    return context | dict(_flat(job.config)) | interfaces


def _pair(cell: Cell) -> str | None:
    names = [cell.about["source"], cell.about["target"]]
    if cell.about["simulated"] or not cell.finished or not set(names) <= DATASETS:
        return None
    if cell.directions:
        return "both" if set(names) == {"aea", "ritw"} else None
    return " ".join(names)


def _matches(cell: Cell, when: dict[str, Any]) -> bool:
    own = {f"tokenizer.{key}": value for key, value in paper()["tokenizers"][cell.about["tokenizer"]].items()}
    wanted = paper()["required"] | own | when
    # A setting that a result lacks does not apply to it, such as the interface of a third dataset.
    found = [_settings(one.finished[0]) for one in cell.directions or [cell] if one.finished]
    return all(settings.get(key, value) == value for settings in found for key, value in wanted.items())


def _differences(cell: Cell, metric: str = "regret/raw") -> tuple[str, ...]:
    settings = _settings(cell.finished[0])
    protocol = paper()["protocol"] | (paper()["egtea_protocol"] if "interface.egtea" in settings else {})
    # No model takes part in a count of tokens.
    unused = ("model.", "trainer.") if metric.startswith(("source/", "motif/")) else ()
    notes = [
        note
        for key, (value, note) in protocol.items()
        if settings.get(key) != value and not key.startswith(unused)
    ]
    return tuple(dict.fromkeys(notes))


def paper_table(study: Study, found: list[Difference]) -> Table:
    caption = (
        "The paper leaves its model's size, budget, splits, I-VT constants and most bins open, so ours may "
        "differ there too. Marks on its values name the known differences."
    )
    header = ["Setting", "Transfer", "Measure", "Section", "Ours", "Paper"]
    table = Table("paper", "Beside the paper", caption, header, labels=4)
    for cell in study.rows:
        for fact in paper()["facts"] if (pair := _pair(cell)) else []:
            values = fact["values"].get(cell.about["tokenizer"], {})
            if fact["pair"] != pair or not values or not _matches(cell, fact.get("when", {})):
                continue
            for metric in filter(study.measured.__contains__, values):
                notes = (
                    *(paper()["notes"][name] for name in fact.get("notes", [])),
                    *_differences(cell, metric),
                )
                measure = MEASURES.get(metric) or _of_source(metric)
                ours, theirs = shown(cell.stat(metric), measure.digits), values[metric].replace("-", MINUS)
                table.add([cell.setting, cell.pair, measure.title, fact["where"], ours, Entry(theirs, notes)])
    for one in found:
        if (one.first.about["tokenizer"], one.second.about["tokenizer"]) == PAIRED[::-1]:
            one = one.swapped()
        cells, theirs = (one.first, one.second), paper()["paired"].get(_pair(one.first))
        names = tuple(cell.about["tokenizer"] for cell in cells)
        if theirs and one.bits and names == PAIRED and all(_matches(cell, {}) for cell in cells):
            notes = _differences(one.first) + (paper()["notes"]["nested"],) * (not study.nested)
            entries = [one.entry(), Entry(theirs.replace("-", MINUS), notes)]
            table.add([one.name, one.first.pair, "Paired regret difference", "4.1", *entries])
    return table


def _of_source(metric: str) -> Measure:
    # The paper counts the events that pass the length filter, and AD has one token for each.
    measure = MEASURES[metric.removeprefix("source/").replace("tokens", "events")]
    return measure._replace(title=f"{measure.title} of the source")
