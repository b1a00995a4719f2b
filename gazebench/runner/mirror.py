"""Copy result folders into MLflow. Doing it again adds nothing, and completes what was interrupted."""

import shlex
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from gazebench.results.folder import CONFIG, FIGURES, METRICS, Result, read_result, run_name, to_json
from gazebench.results.privacy import without_private
from gazebench.results.sweeps import PlannedJob, Sweep
from gazebench.runner.composer import config_text
from gazebench.runner.spec import RunSettings
from gazebench.runner.tracking_store import DEFAULT_URI, open_store, resolve_uri, without_credentials
from gazebench.store.keys import checksum

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

# Other files hold participant ids or gaze.
SHARED_FILES = ("tokenizer.json", "curves.json", "distributions.json")
PERSONAL_FIGURES = ("trace",)
REPORT_FILES = ("report.html", "results.csv", "figures/*", "tables/*")
NOT_PARAMETERS = ("access", "tracking_uri", "dir", "dry_run", "track")
KEY_TAG, CONTENT_TAG = "gazebench.key", "gazebench.content"


@dataclass
class RunContent:
    """What one MLflow run should hold."""

    key: str
    name: str
    content: str  # changes when the artifacts do
    artifacts: Callable[[], dict[str, bytes]]
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    metrics: list[tuple[str, float, int]] = field(default_factory=list)  # name, value, step
    span_ms: tuple[int | None, int | None] = (None, None)


class Mirror:
    """A failure of the store never fails the work: the mirror gives up, and `status` says so."""

    def __init__(self, settings: RunSettings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.uri = resolve_uri(settings.tracking_uri)
        self.problem: str | None = None
        self._sent: set[str] = set()

    def run(self) -> None:
        result = read_result(self.folder)
        self._send(lambda: [self._job_entry(result, self.folder, {}, {})])

    def sweep_jobs(self, sweep: Sweep, jobs: list[PlannedJob]) -> None:
        def entries() -> Iterator[RunContent]:
            for job in jobs:
                if job.folder not in self._sent and (result := job.result(self.folder)):
                    yield self._job_entry(result, self.folder / job.folder, job.params, _sweep_tags(sweep))
                    self._sent.add(job.folder)

        self._send(entries)

    def sweep(self, sweep: Sweep) -> None:
        """Every finished job, and one summary run that holds the report."""
        self.sweep_jobs(sweep, sweep.jobs)
        paths = [path for pattern in REPORT_FILES for path in sorted(self.folder.glob(pattern))]
        if files := {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}:
            tags = _sweep_tags(sweep) | {"kind": "summary", "command": sweep.command[:5000]}
            content = checksum(files.get("report.html", b""))
            self._send(lambda: [RunContent(sweep.id, f"{sweep.id} summary", content, lambda: files, tags)])

    def status(self) -> str:
        store = without_credentials(self.uri, self.uri)
        if not self.settings.track:
            return "MLflow: off."
        if self.problem:
            again = ["python", "-m", "gazebench", "task=sync", f"dir={self.folder}"]
            again += [f"tracking_uri={self.settings.tracking_uri}"] if self.settings.tracking_uri else []
            return (
                f"MLflow at {store} was not updated: {self.problem}\n"
                f"The result files are complete. To add them later: {shlex.join(again)}"
            )
        return f"MLflow: {store}" + (
            " (open it with `make ui`)" if self.uri == resolve_uri(DEFAULT_URI) else ""
        )

    def _send(self, entries: Callable[[], Any]) -> None:
        if self.problem or not self.settings.track:
            return
        locks = self.settings.cache_dir.expanduser() / "locks"
        try:
            for entry in entries():
                with open_store(self.uri, self.settings.tracking_experiment, locks) as (client, experiment):
                    _log(client, experiment, entry)
        except Exception as error:
            self.problem = without_credentials(f"{type(error).__name__}: {error}", self.uri).splitlines()[0][
                :300
            ]

    def _job_entry(
        self, result: Result, folder: Path, swept: dict[str, str], tags: dict[str, str]
    ) -> RunContent:
        personal = self.settings.upload_personal
        config = yaml.safe_load(result.files.get(CONFIG, b"{}"))
        config = config if personal else without_private(config)
        figures = [
            path
            for path in sorted(folder.glob(f"{FIGURES}/*.png"))
            if personal or not path.stem.startswith(PERSONAL_FIGURES)
        ]
        names = [name for name in result.files if personal or name in SHARED_FILES]
        curves = result.json("curves.json") if "curves.json" in result.files else {}
        if curves:  # without them it is an n-gram model, whose file is its training tokens
            names.append("model.safetensors")

        def artifacts() -> dict[str, bytes]:
            splits = {
                role: {key: one[key] for key in ("unit", "sides")} for role, one in result.datasets.items()
            }
            summary = {name: getattr(result, name) for name in ("about", "flags", "nulls", "provenance")}
            return (
                {name: result.files[name] for name in names}
                | {f"{FIGURES}/{path.name}": path.read_bytes() for path in figures}
                | {
                    CONFIG: config_text(config).encode(),
                    METRICS: to_json(result.metrics),
                    "summary.json": to_json(summary | {"splits": splits}),
                }
            )

        metrics = [(name, value, 0) for name, value in result.metrics.items() if value is not None]
        metrics += [
            (f"curve/{model}_{name}", value, point["step"])
            for model, curve in curves.items()
            for point in curve
            for name, value in point.items()
            if name != "step"
        ]
        started, finished = (
            round(datetime.fromisoformat(result.provenance[name]).timestamp() * 1000)
            for name in ("started", "finished")
        )
        return RunContent(
            key=result.key,
            name=run_name(result.about, swept),
            content=checksum(to_json([sorted(set(names)), [path.name for path in figures]])),
            artifacts=artifacts,
            tags=tags
            | {"kind": "job", "simulated": str(result.about["simulated"]).lower()}
            | {f"flag.{name}": text for name, text in result.flags.items()},
            params=dict(_flattened(config)),
            metrics=metrics,
            span_ms=(started, finished),
        )


def _sweep_tags(sweep: Sweep) -> dict[str, str]:
    # A reused job keeps its one run, so `sweep` is its latest sweep and the other tag stays for each.
    return {"sweep": sweep.id, f"in_sweep.{sweep.id}": "true"}


def _flattened(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Parameters named as on the command line: `tokenizer` for the choice, `tokenizer.grid` for a setting."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif key not in NOT_PARAMETERS and (prefix or value is not None):
            yield (prefix[:-1] if key == "name" else f"{prefix}{key}"), str(value)[:6000]


def _log(client: "MlflowClient", experiment: str, entry: RunContent) -> None:
    from mlflow.entities import Metric, Param, RunTag

    found = client.search_runs([experiment], f"tags.`{KEY_TAG}` = '{entry.key}'", max_results=1)
    run: Run = (
        found[0]
        if found
        else client.create_run(experiment, entry.span_ms[0], {KEY_TAG: entry.key}, entry.name)
    )
    run_id, finished = run.info.run_id, run.info.status == "FINISHED"
    # The run's own start is every metric's time, so logging one twice stores it once.
    metrics = [
        Metric(name, value, run.info.start_time, step) for name, value, step in entry.metrics if not finished
    ]
    params = [Param(name, value) for name, value in entry.params.items() if name not in run.data.params]
    tags = [RunTag(name, value) for name, value in entry.tags.items() if run.data.tags.get(name) != value]
    if metrics or params or tags:
        client.log_batch(run_id, metrics, params, tags)
    if run.data.tags.get(CONTENT_TAG) != entry.content:
        with tempfile.TemporaryDirectory() as temporary:
            for name, content in entry.artifacts().items():
                path = Path(temporary, name)
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            client.log_artifacts(run_id, temporary)
        client.set_tag(run_id, CONTENT_TAG, entry.content)
    if not finished:
        client.set_terminated(run_id, end_time=entry.span_ms[1])
