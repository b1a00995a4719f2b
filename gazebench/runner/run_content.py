"""What an MLflow run holds. Only files that are known to name nobody leave the machine by default."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from gazebench.models.files import MODEL_FILE, TOKENIZER_FILE
from gazebench.report import FIGURES_OWNER, REPORT_OWNER, STAMP
from gazebench.results.folder import CONFIG, METRICS, Result, run_name, to_json
from gazebench.results.privacy import spelt, without_private
from gazebench.results.sweeps import Sweep
from gazebench.runner.composer import config_text
from gazebench.runner.registry import MODEL_FOLDER, model_description
from gazebench.store.keys import checksum, digest
from gazebench.store.owned import owned_files
lazy from gazebench.report.single_run import shared_figures

SHARED_FILES = (TOKENIZER_FILE, "curves.json", "distributions.json")
NOT_PARAMETERS = ("access", "citation", "tracking_uri", "dir", "dry_run", "track", "ui_port")
MAX_PARAMETER, MAX_TAG = 6000, 5000  # MLflow's limits, in characters


@dataclass
class RunContent:
    key: str
    name: str
    version: str  # changes when the artifacts do
    artifacts: Callable[[], dict[str, bytes]]
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    metrics: list[tuple[str, float, int]] = field(default_factory=list)  # name, value, step
    span_ms: tuple[int | None, int | None] = (None, None)

    def full_name(self, swept: dict[str, str]) -> str:
        """What differs comes first, since MLflow's table shows only the start of a name."""
        settings = [axis.rpartition(".")[2].lstrip("+") for axis in swept]
        parts = []
        for (axis, value), setting in zip(swept.items(), settings, strict=True):
            is_a_choice = "." not in axis and not value.isdigit()  # such as vq_delta or reverse
            parts.append(
                value if is_a_choice else f"{setting if settings.count(setting) == 1 else axis}={value}"
            )
        return f"{' '.join(parts)} | {self.name}" if parts else self.name


def summary_content(sweep: Sweep, folder: Path) -> RunContent:
    files = {
        name: (folder / name).read_bytes() for name in owned_files(folder, REPORT_OWNER) if name != STAMP
    }
    tags = {"kind": "summary", "summary_of": sweep.id, "command": sweep.command[:MAX_TAG]}
    if best := sweep.best(folder):
        tags |= {f"best.{axis.lstrip('+')}": value for axis, value in best.params.items()}
    version = digest({name: checksum(content) for name, content in files.items()})
    return RunContent(sweep.id, f"report of {sweep.id}", version, lambda: files, tags)


def sweep_view(sweep: Sweep, folder: Path) -> dict[str, Any]:
    """MLflow's table of the sweep's runs, with what was swept and what answers its question as columns."""
    first = next(filter(None, (job.result(folder) for job in sweep.jobs)), None)
    answers = [name for name, metric in first.declared.items() if metric.kind == "answer"] if first else []
    columns = [f"params.`{axis.lstrip('+')}`" for axis in sweep.axes]
    columns += [f"metrics.`{name}`" for name in answers]
    return {"searchFilter": f"tags.`in_sweep.{sweep.id}` = 'true'", "selectedColumns": columns}


def job_content(result: Result, folder: Path, personal: bool) -> RunContent:
    config = result.config if personal else without_private(result.config)
    curves = result.json("curves.json") if "curves.json" in result.files else {}
    files = {name: content for name, content in result.files.items() if personal or name in SHARED_FILES}
    files.pop(MODEL_FILE, None)
    # A model without a training curve may be its training data, as an n-gram model is.
    if has_model := MODEL_FILE in result.files and (personal or bool(curves.get("source"))):
        files |= {f"{MODEL_FOLDER}/{name}": result.files[name] for name in (MODEL_FILE, TOKENIZER_FILE)}
    if personal:
        files |= {name: (folder / name).read_bytes() for name in owned_files(folder, FIGURES_OWNER)}

    def artifacts() -> dict[str, bytes]:
        splits = {
            role: {key: dataset[key] for key in ("unit", "sides")}
            for role, dataset in result.datasets.items()
        }
        summary = {name: getattr(result, name) for name in ("about", "flags", "nulls", "provenance")}
        made = {
            CONFIG: config_text(config).encode(),
            METRICS: to_json(result.metrics),
            "summary.json": to_json(summary | {"splits": splits}),
        }
        if has_model:
            made[f"{MODEL_FOLDER}/MLmodel"] = model_description()
        return shared_figures(result) | files | made

    metrics = [(name, value, 0) for name, value in result.metrics.items() if value is not None]
    metrics += [
        (f"curve/{model}_{name}", value, point["step"])
        for model, curve in curves.items()
        for point in curve
        for name, value in point.items()
        if name != "step"
    ]
    tags = {"kind": "job", "simulated": spelt(result.about["simulated"])}
    tags |= {f"flag.{name}": text[:MAX_TAG] for name, text in result.flags.items()}
    if device := result.provenance.get("device"):
        tags["device"] = device
    started, finished = (
        round(datetime.fromisoformat(result.provenance[name]).timestamp() * 1000)
        for name in ("started", "finished")
    )
    name, params = run_name(result.about, {}), dict(_flattened(config))
    params["tokenizer"] = result.about["tokenizer"]  # "samples" for a model that reads no tokens
    return RunContent(
        result.key, name, digest(sorted(files)), artifacts, tags, params, metrics, (started, finished)
    )


def _flattened(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Parameters as on the command line: `tokenizer` for the choice, `tokenizer.grid` for a setting."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif key not in NOT_PARAMETERS and (prefix or value is not None):
            yield (prefix[:-1] if key == "name" else f"{prefix}{key}"), spelt(value)[:MAX_PARAMETER]
