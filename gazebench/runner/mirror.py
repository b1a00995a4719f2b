"""Copy result folders into MLflow. Doing it again adds nothing, and completes what was interrupted."""

import json
import re
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

lazy from mlflow import MlflowClient
lazy from mlflow.entities import Metric, Param, Run, RunTag

from gazebench.results.folder import read_result
from gazebench.results.sweeps import PlannedJob, Sweep
from gazebench.runner.run_content import RunContent, job_content, summary_content, sweep_view
from gazebench.runner.spec import RunSettings
from gazebench.runner.tracking_store import (
    experiment_id,
    is_server,
    open_store,
    resolve_uri,
    without_credentials,
)

KEY_TAG, VERSION_TAG, SWEPT_TAG = "gazebench.key", "gazebench.content", "gazebench.swept"
VIEW_TAG = "mlflow.sharedViewState."  # where MLflow's Share button keeps a view
LABELS = ("direction", "variant")  # one job can go by several, and a run's parameters cannot change
MOST_RUNS = 50_000  # that MLflow returns at once


class Mirror:
    """A failure of the store never fails the work: the mirror gives up, and `status` says so."""

    def __init__(self, settings: RunSettings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.uri = resolve_uri(settings.tracking_uri)
        self.problem: str | None = None
        self._page, self._filter = "?", ""
        self._experiment = ""
        self._client: MlflowClient
        self._sent: set[str] = set()

    def run(self) -> None:
        result = read_result(self.folder)

        def send() -> None:
            run_id = self._log(job_content(result, self.folder, self.settings.upload_personal))
            self._page = f"/{run_id}?"

        self.in_store(send)

    def sweep_job(self, sweep: Sweep, job: PlannedJob) -> None:
        def send() -> None:
            if result := job.result(self.folder):
                content = job_content(result, self.folder / job.folder, self.settings.upload_personal)
                names = self._names(sweep)
                content.tags |= {"sweep": names[0]} | {f"in_sweep.{name}": "true" for name in names}
                self._log(content, job.params)
                self._sent.add(job.folder)

        if job.folder not in self._sent:
            self.in_store(send)

    def sweep(self, sweep: Sweep) -> None:
        """Every finished job, and one summary run that holds the report."""

        def send_summary() -> None:
            self._log(summary_content(sweep, self.folder))
            view = sweep_view(sweep, self.folder)
            self._client.set_experiment_tag(self._experiment, VIEW_TAG + sweep.id, json.dumps(view))
            self._page, self._filter = f"?viewStateShareKey={sweep.id}&", view["searchFilter"]

        self.in_store(lambda: self._release_name(sweep))
        for job in sweep.jobs:
            self.sweep_job(sweep, job)
        self.in_store(send_summary)

    def status(self) -> str:
        if not self.settings.track:
            return "MLflow: off."
        store = [f"tracking_uri={self.settings.tracking_uri}"] if self.settings.tracking_uri else []
        if self.settings.tracking_experiment != "gazebench":
            store.append(f"tracking_experiment={self.settings.tracking_experiment}")
        if self.problem:
            again = shlex.join(["python", "-m", "gazebench", "task=sync", f"dir={self.folder}", *store])
            return (
                f"MLflow at {without_credentials(self.uri, self.uri)} was not updated: {self.problem}\n"
                f"The result files are complete. To add them later: {again}"
            )
        port = [f"ui_port={self.settings.ui_port}"] if self.settings.ui_port != 5000 else []
        start = shlex.join(["python", "-m", "gazebench", "task=ui", *store, *port])
        lines = [f"MLflow: {self.link}"]
        lines += [f"Its filter: {self._filter}"] if self._filter else []
        lines += [] if is_server(self.uri) else [f"To open it, start: {start}"]
        return "\n  ".join(lines)

    @property
    def link(self) -> str:
        """To what was sent last."""
        local = f"http://127.0.0.1:{self.settings.ui_port}"
        address = without_credentials(self.uri, self.uri).rstrip("/") if is_server(self.uri) else local
        # Without the workflow's type, MLflow shows its GenAI menu.
        return f"{address}/#/experiments/{self._experiment}/runs{self._page}workflowType=machine_learning"

    def in_store(self, work: Callable[[], None]) -> None:
        if self.problem or not self.settings.track:
            return
        locks = self.settings.cache_dir.expanduser() / "locks"
        try:
            with open_store(self.uri, locks) as self._client:
                self._experiment = self._experiment or experiment_id(
                    self._client, self.uri, self.settings.tracking_experiment
                )
                work()
        except Exception as error:
            cause = without_credentials(f"{type(error).__name__}: {error}", self.uri)
            self.problem = cause.splitlines()[0][:300]

    def _names(self, sweep: Sweep) -> list[str]:
        """Its folder's name and its id, which are the same unless the user chose the folder."""
        return list(dict.fromkeys([re.sub(r"[^\w .-]", "_", self.folder.resolve().name), sweep.id]))

    def _release_name(self, sweep: Sweep) -> None:
        """Runs of an earlier sweep in a folder of the same name lose that name's tag."""
        keys = {job.key for job in sweep.jobs}
        for tag in [f"in_sweep.{name}" for name in self._names(sweep)]:
            for run in self._search(tag, "true"):
                if run.data.tags.get(KEY_TAG) not in keys:
                    self._client.delete_tag(run.info.run_id, tag)

    def _search(self, tag: str, value: str) -> list[Run]:
        return self._client.search_runs(
            [self._experiment], f"tags.`{tag}` = '{value}'", max_results=MOST_RUNS
        )

    def _find(self, content: RunContent) -> Run:
        def fits(run: Run) -> bool:
            labels = [name for name in LABELS if name in run.data.params and name in content.params]
            return all(run.data.params[name] == content.params[name] for name in labels)

        for run in filter(fits, self._search(KEY_TAG, content.key)):
            return run
        return self._client.create_run(
            self._experiment, content.span_ms[0], {KEY_TAG: content.key}, content.name
        )

    def _log(self, content: RunContent, swept: dict[str, str] | None = None) -> str:
        client, run = self._client, self._find(content)
        run_id, finished, has = run.info.run_id, run.info.status == "FINISHED", run.data
        # A run that several sweeps share is named so that it stands out in each.
        swept = dict(swept or {})
        for axis, value in json.loads(has.tags.get(SWEPT_TAG, "{}")).items():
            swept.setdefault(axis, value)
        wanted = content.tags | {
            "mlflow.runName": content.full_name(swept)[:250],
            SWEPT_TAG: json.dumps(swept),
        }
        tags = [RunTag(name, value) for name, value in wanted.items() if has.tags.get(name) != value]
        params = [Param(name, value) for name, value in content.params.items() if name not in has.params]
        # The run's own start is every metric's time, so logging one twice stores it once.
        metrics = [Metric(name, value, run.info.start_time, step) for name, value, step in content.metrics]
        if params or tags or not finished:
            client.log_batch(run_id, [] if finished else metrics, params, tags)
        lost = self.settings.task == "sync" and not client.list_artifacts(run_id)
        if lost or has.tags.get(VERSION_TAG) != content.version:
            with tempfile.TemporaryDirectory() as temporary:
                for name, file in content.artifacts().items():
                    Path(temporary, name).parent.mkdir(exist_ok=True)
                    Path(temporary, name).write_bytes(file)
                client.log_artifacts(run_id, temporary)
            client.set_tag(run_id, VERSION_TAG, content.version)
        if not finished:
            client.set_terminated(run_id, end_time=content.span_ms[1])
        return run_id
