"""Hand jobs to a Hydra launcher, and wait for them."""

import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from hydra import compose
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext

from gazebench.errors import GazebenchError
from gazebench.results.sweeps import PlannedJob
from gazebench.runner.arguments import quoted
from gazebench.runner.composer import Command
from gazebench.runner.execute import execute_launched

MAX_DEFAULT_WORKERS = 8
QUEUE_POLL_S, SUBMISSION_S = 5, 120


def launch(command: Command, jobs: list[PlannedJob], folder: Path, import_paths: list[str]) -> None:
    from joblib import cpu_count

    lines = [*command.hydra_overrides, f"hydra.sweep.dir={quoted(str(folder.absolute()))}"]
    if (choice := command.hydra.runtime.choices["hydra/launcher"]) != "basic":
        lines = list(dict.fromkeys([f"hydra/launcher={choice}", *lines]))  # an experiment may have chosen it
    config = compose("config", lines, return_hydra_config=True)
    settings = config.hydra.launcher
    if settings.get("n_jobs") == -1:  # each worker holds torch and the datasets in memory
        settings.n_jobs = min(len(jobs), cpu_count(), MAX_DEFAULT_WORKERS)
    on_slurm = settings._target_.endswith("SlurmLauncher")
    if on_slurm and settings.name == config.hydra.job.name:
        settings.name = f"gazebench-{jobs[0].key[:8]}"
    launcher = Plugins.instance().instantiate_launcher(
        hydra_context=HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config)),
        task_function=partial(execute_launched, import_paths),
        config=config,
    )

    def run() -> None:
        for outcome in launcher.launch([[f"hydra.sweep.subdir={job.folder}"] for job in jobs], 0):
            _ = outcome.return_value  # raises what a job could not even write down

    if on_slurm:
        _while_queued(run, settings.name)
    else:
        run()


def _while_queued(run: Callable[[], None], name: str) -> None:
    """Wait for as long as Slurm has any of the jobs.

    submitit gives up at the first job that was cancelled, while others still run. On a cluster without
    accounting it does the opposite, and waits for that job for ever.
    """
    outcome: Future[None] = Future()

    def attempt() -> None:
        try:
            run()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    submitted_by = time.monotonic() + SUBMISSION_S
    while not (outcome.done() and outcome.exception() is None):
        time.sleep(QUEUE_POLL_S)
        queue = subprocess.run(["squeue", "--me", "--noheader", f"--name={name}"], capture_output=True)
        if queue.stdout.strip():
            submitted_by = 0
        elif outcome.done() or (queue.returncode == 0 and time.monotonic() > submitted_by):
            if not wait([outcome], 2 * QUEUE_POLL_S).done:  # a shared disk shows results late
                raise GazebenchError("Slurm ended it, by a cancel, a time limit or a lack of memory")
            return outcome.result()
