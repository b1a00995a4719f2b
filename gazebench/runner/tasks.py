"""What a checked command does."""

import copy
import io
import os
import sys
from contextlib import redirect_stderr
from dataclasses import replace
from pathlib import Path

from hydra.core.utils import run_job
from omegaconf import DictConfig

from gazebench.atomic import writing
from gazebench.errors import ConfigError, StoreError
from gazebench.evaluation.health import SKETCHES
from gazebench.report import HEALTH_PAGE, REPORT_OWNER, draw_run, write_report
from gazebench.report.privacy import without_paths
from gazebench.report.terminal import print_beside, print_report, print_result, say
from gazebench.results.folder import CONFIG, MANIFEST, read_result, require_room
from gazebench.results.sweeps import PLAN, Sweep, read_sweep
from gazebench.runner.command import Command
from gazebench.runner.composer import Planned, composed
from gazebench.runner.execute import execute
from gazebench.runner.mirror import Mirror
from gazebench.runner.mirror_aside import mirror_aside
from gazebench.runner.plugins import Callbacks, hydra_context
from gazebench.runner.search import objectives, run_search
from gazebench.runner.spec import RunSettings
from gazebench.runner.sweep import SweepRun, dry_run, keyed
from gazebench.runner.tracking_store import is_server
from gazebench.store.keys import digest
from gazebench.store.owned import owned_files

HOLD_SAMPLES = ("tests", "site-packages")


def perform(command: Command, planned: list[Planned], command_line: str) -> int:
    """`command_line` is for the report, so it names no path."""
    settings = planned[0].spec.run
    if settings.task == "ui":
        return _serve(settings)
    if settings.dir:
        if typed := [key for key in command.overrides if key.startswith("report.")]:
            raise ConfigError(
                f"{typed[0]} belongs to a sweep. Add it to the sweep's command; no job runs twice."
            )
        return (_report if settings.task == "report" else _sync)(settings, settings.dir.expanduser())
    if settings.objective and not command.is_search:
        raise ConfigError("objective= ranks the trials of a search. Add -m hydra/sweeper=optuna.")
    for note in dict.fromkeys([*command.notes, *(plan.note for plan in planned if plan.note)]):
        say(note)
    if command.is_sweep or settings.dry_run:
        return _sweep(command, planned, command_line)
    return _run(planned[0])


def _sweep(command: Command, planned: list[Planned], command_line: str) -> int:
    first = planned[0]
    candidates = objectives(command, first) if command.is_search else []
    jobs = keyed(planned)
    if first.spec.run.dry_run:
        dry_run(jobs, planned)
        return 0
    name = command.overrides.get("experiment", "search" if candidates else "sweep")
    report = first.spec.report.model_dump()
    searched = [command.sweeps, candidates[0].metric] if candidates else []
    identity = digest([(job.key, job.params) for job in jobs], first.spec.run.task, report, *searched)
    sweep = Sweep(
        name, f"{name}-{identity[:8]}", command_line, list(first.params), report, [], notes=command.notes
    )
    if candidates:
        return run_search(command, SweepRun(replace(sweep, objective=candidates[0]), first), candidates)
    run = SweepRun(sweep, first)
    run.run(jobs, planned, len(jobs))
    return run.finish()


def _run(plan: Planned) -> int:
    config = copy.deepcopy(composed(plan.overrides))
    folder = Path(config.hydra.run.dir).expanduser()
    config.hydra.run.dir = str(folder)
    mirror = Mirror(plan.spec.run, folder)
    require_room(folder)
    corpora = plan.spec.load_job().corpora  # data that cannot be read leaves no empty folder
    samples = sum(len(recording.valid) for corpus in corpora for recording in corpus.recordings)
    with mirror_aside(mirror, samples) as send_to_mlflow:
        _run_job(plan, config, folder)
        _show(folder)
        say(send_to_mlflow())
    return 0


def _run_job(plan: Planned, config: DictConfig, folder: Path) -> None:
    callbacks = Callbacks(config)
    callbacks.notify("on_run_start", config=config, config_name="config")
    with writing(folder):
        outcome = run_job(
            lambda _: execute(plan.config, folder, progress=True).metrics,
            config,
            job_dir_key="hydra.run.dir",
            job_subdir_key=None,
            hydra_context=hydra_context(callbacks),
        )
    callbacks.notify("on_run_end", config=config, config_name="config", job_return=outcome)
    with redirect_stderr(io.StringIO()):  # where Hydra would repeat the overrides
        _ = outcome.return_value  # raises the job's error


def _show(folder: Path) -> None:
    result = read_result(folder)
    print_result(result)
    with writing(folder):
        print_beside(beside := draw_run(folder))
    if SKETCHES in result.files:
        say(f"A picture of each recording: {folder / beside.get(HEALTH_PAGE, HEALTH_PAGE)}")
    say(f"Files: {folder}" + (" (tokens are in tokens.parquet)" if "tokens.parquet" in result.files else ""))


def _report(settings: RunSettings, folder: Path) -> int:
    if (folder / PLAN).exists():
        print_report(write_report(folder))
    elif (folder / MANIFEST).exists():
        _show(folder)
    else:
        raise ConfigError(
            f"dir: {folder} is not the folder of a sweep or a run: it has no {PLAN} or {MANIFEST}."
        )
    return 0


def _sync(settings: RunSettings, root: Path) -> int:
    """Mirror every sweep and run in or under `root`."""
    sweeps = [path.parent for path in _found(root, PLAN)]
    runs = [
        path.parent
        for path in _found(root, MANIFEST)
        if path.with_name(CONFIG).exists() and not set(sweeps) & set(path.parents)  # the cache has no configs
    ]
    if not sweeps + runs:
        raise ConfigError(f"dir: there is no sweep or run in {root}.")
    damaged = 0
    for folder in sweeps + runs:
        mirror = Mirror(settings, folder)
        try:
            if folder in sweeps:
                if not owned_files(folder, REPORT_OWNER):  # one of format 1 may quote paths
                    write_report(folder)
                mirror.sweep(without_paths(read_sweep(folder)))
            else:
                mirror.run()
        except StoreError as error:
            damaged += 1
            say(f"Skipped: {error}", style="red")
        if mirror.problem:
            raise StoreError(mirror.status())
    say(f"Mirrored {len(sweeps + runs) - damaged} of {len(sweeps + runs)} folder(s). {mirror.status()}")
    return 1 if damaged else 0


def _found(root: Path, name: str) -> list[Path]:
    """Hidden folders, installed packages and tests hold samples, not the user's results."""
    paths = []
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [sub for sub in subfolders if not sub.startswith(".") and sub not in HOLD_SAMPLES]
        paths += [Path(folder, name)] if name in files else []
    return sorted(paths)


def _serve(settings: RunSettings) -> int:
    """Become MLflow's server for a local store, on this machine only."""
    mirror = Mirror(settings, Path())
    mirror.in_store(lambda: say(f"MLflow: {mirror.link}"))
    if mirror.problem or not settings.track:
        raise StoreError(f"MLflow's store does not open: {mirror.problem or 'track is false'}")
    if is_server(mirror.uri):
        return 0
    say("It opens in a few seconds. Ctrl-C stops it.")
    server = ["-m", "mlflow", "server", "--host=127.0.0.1", f"--port={settings.ui_port}", "--workers=1"]
    environment = {"MLFLOW_BACKEND_STORE_URI": mirror.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, [sys.executable, *server], os.environ | environment)
