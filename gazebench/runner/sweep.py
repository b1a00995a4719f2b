"""Plan a sweep, launch its unfinished jobs, follow them, and report."""

import re
import shlex
import threading
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from gazebench.atomic import write_text, writing
from gazebench.errors import ConfigError, GazebenchError
from gazebench.pipeline.run import models_to_train
from gazebench.results.folder import CONFIG, MANIFEST, clear_result, find_result, run_name
from gazebench.results.sweeps import FAILURE, PlannedJob, Sweep, write_sweep
from gazebench.runner.composer import Command, Planned
from gazebench.runner.execute import config_text, execute
from gazebench.runner.launch import launch
from gazebench.runner.mirror import Mirror
from gazebench.runner.spec import Spec
from gazebench.runner.terminal import console, say
from gazebench.store.keys import digest

POLL_S = 0.3


def plan(command: Command, planned: list[Planned], specs: list[Spec], arguments: list[str]) -> Sweep:
    """Every dataset is checked, then read, before any job starts."""
    for name in (
        "task",
        "cache_dir",
        "track",
        "tracking_uri",
        "tracking_experiment",
        "upload_personal",
        "dry_run",
        "report.bootstrap",
        "report.population_std",
    ):
        if name in command.axes:
            raise ConfigError(f"{name} takes one value: it cannot be swept.")
    for spec in specs:
        spec.check_datasets()
    jobs = []
    for number, (one, spec) in enumerate(zip(planned, specs, strict=True)):
        job = spec.load_job()
        key, about = job.key(), job.about()
        jobs.append(
            PlannedJob(run_name(about, one.params), f"jobs/{number:03}-{key}", key, one.params, about)
        )
    name = command.overrides.get("experiment", ["sweep"])[0]
    report = specs[0].report.model_dump()
    identity = digest([(job.key, job.params) for job in jobs], specs[0].run.task, report)
    # The command goes into a report that is shared, and excluded recordings are named after people.
    shown = [re.sub(r"(\.exclude=).*", r"\1[...]", argument) for argument in arguments]
    line = shlex.join(["python", "-m", "gazebench", *shown])
    return Sweep(name, f"{name}-{identity[:8]}", line, command.axes, report, jobs)


def dry_run(sweep: Sweep, specs: list[Spec]) -> None:
    missing: set[str] = set()
    for job, spec in zip(sweep.jobs, specs, strict=True):
        state = "finished" if find_result(spec.cache.job_folder(job.key)) else "to run"
        try:
            missing |= models_to_train(spec.load_job(), spec.cache)
        except GazebenchError as error:
            state = f"will fail: {error}"
        say(f"{job.name}: {state}")
    say(f"{len(sweep.jobs)} jobs, {len(missing)} models still to train.")


def run_sweep(
    command: Command, sweep: Sweep, planned: list[Planned], spec: Spec, import_paths: list[str]
) -> int:
    folder = Path(command.hydra.sweep.dir).expanduser()
    folder = folder.with_name(sweep.id) if folder.name == "auto" else folder
    write_sweep(folder, sweep)
    waiting = [
        job for job, one in zip(sweep.jobs, planned, strict=True) if not _restore(job, one, folder, spec)
    ]
    say(f"{sweep.id}: {len(sweep.jobs)} jobs, {len(sweep.jobs) - len(waiting)} already finished.")
    mirror = Mirror(spec.run, folder)
    launched = threading.Event()
    follower = threading.Thread(target=_follow, args=(sweep, waiting, folder, mirror, launched), daemon=True)
    stopped = "it did not finish"
    follower.start()
    try:
        if waiting:
            launch(command, waiting, folder, import_paths)
    except Exception as error:  # a worker was killed, or Slurm refused or cancelled a job
        stopped = f"the launcher stopped before it finished: {error}"
    finally:
        launched.set()
    follower.join()
    return _finish(sweep, folder, mirror, stopped)


def _restore(job: PlannedJob, planned: Planned, folder: Path, spec: Spec) -> bool:
    """Whether the job is finished, here or in the cache. If not, its folder is made ready for a launcher."""
    own = folder / job.folder
    with writing(own):
        (own / FAILURE).unlink(missing_ok=True)
    if (result := job.result(folder)) and (spec.run.task == "run" or "tokens.parquet" in result.files):
        return True
    if spec.run.task == "run" and find_result(spec.cache.job_folder(job.key)):
        execute(planned.config, own)
        return True
    clear_result(own)
    write_text(own / CONFIG, config_text(planned.config))
    return False


def _follow(
    sweep: Sweep, waiting: list[PlannedJob], folder: Path, mirror: Mirror, launched: threading.Event
) -> None:
    """Show and mirror jobs as their files appear, which works alike under every launcher."""
    if not waiting:
        return
    waiting, total = list(waiting), len(sweep.jobs)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Jobs", total=total, completed=total - len(waiting))
        while waiting:
            last_look = launched.wait(POLL_S)
            for job in list(waiting):
                finished = (folder / job.folder / MANIFEST).exists()
                if finished or (folder / job.folder / FAILURE).exists():
                    waiting.remove(job)
                    progress.advance(bar)
                    say(f"[{total - len(waiting)}/{total}] {'done' if finished else 'FAILED'}: {job.name}")
                    mirror.sweep_jobs(sweep, [job])
            if last_look:
                return


def _finish(sweep: Sweep, folder: Path, mirror: Mirror, stopped: str) -> int:
    from gazebench.report import write_report

    failed = [job for job in sweep.jobs if not job.result(folder)]
    for job in failed:
        cause = (job.failure(folder) or stopped).split("\n\nTraceback")[0]
        say(f"Failed: {job.name}: {cause}", style="red")
    report = write_report(folder, reuse=True)
    mirror.sweep(sweep)
    say(f"{len(sweep.jobs) - len(failed)} of {len(sweep.jobs)} jobs finished. Report: {report}")
    say(mirror.status())
    if failed:
        say("Run the same command again to retry the rest.")
    return 1 if failed else 0
