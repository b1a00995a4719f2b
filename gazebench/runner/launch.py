"""Hand jobs to a Hydra launcher, and see them through killed workers and Slurm's queue."""

import copy
import os
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from omegaconf import DictConfig
lazy from joblib import cpu_count

from gazebench.atomic import write_text
from gazebench.errors import GazebenchError
from gazebench.results.sweeps import FAILURE
from gazebench.runner.execute import execute_launched, is_waiting
from gazebench.runner.plugins import Callbacks, hydra_context

MAX_DEFAULT_WORKERS = 8
QUEUE_POLL_S, SUBMISSION_S = 5, 120
REQUEUES_ON_TIMEOUT = 3


def launch(config: DictConfig, callbacks: Callbacks, jobs: dict[Path, list[str]], first_number: int) -> None:
    """`jobs` has each job's folder and overrides."""
    config = copy.deepcopy(config)
    settings = config.hydra.launcher
    if settings.get("n_jobs") == -1:  # each worker holds torch and the datasets in memory
        settings.n_jobs = min(len(jobs), cpu_count(), MAX_DEFAULT_WORKERS)
    on_slurm = settings._target_.endswith("SlurmLauncher")
    if on_slurm and settings.name == config.hydra.job.name:
        settings.name = f"gazebench-{next(iter(jobs)).name[-8:]}"
    # submitit takes a pre-emption in a job's last ten minutes for a timeout, which it would not requeue.
    if settings.get("max_num_timeout") == 0 and "max_num_timeout" not in str(config.hydra.overrides.hydra):
        settings.max_num_timeout = REQUEUES_ON_TIMEOUT
    launcher: Any = Plugins.instance().instantiate_launcher(
        hydra_context(callbacks), execute_launched, config
    )
    if hasattr(launcher, "joblib") and os.name == "posix":
        launcher.joblib |= {"initializer": _end_with_parent, "initargs": (os.getpid(),)}

    def run(folders: list[Path]) -> None:
        own = config.hydra.overrides.hydra  # which the launcher adds, and `+key=` cannot be applied twice
        batch = [[line for line in jobs[folder] if line not in own] for folder in folders]
        outcomes = launcher.launch(batch, first_number)
        for folder, outcome in zip(folders, outcomes, strict=True):
            if is_waiting(folder):
                _ = outcome.return_value  # raises what a job could not even write down

    if on_slurm:
        _while_queued(lambda: run(list(jobs)), settings.name)
    else:
        _despite_killed_workers(run, list(jobs))


def _end_with_parent(parent_id: int) -> None:
    """Runs in each joblib worker, since a command that is killed cannot stop them."""

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _despite_killed_workers(run: Callable[[list[Path]], None], folders: list[Path]) -> None:
    """joblib drops every job when one worker dies. A job fails only if it is killed while it runs alone."""
    while folders:
        with suppress(BrokenExecutor):
            return run(folders)
        folders = list(filter(is_waiting, folders))
        try:
            run(folders[:1])
        except BrokenExecutor as error:
            write_text(folders[0] / FAILURE, f"Its process was killed, perhaps for lack of memory. {error}")
        folders = folders[1:]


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
    listing = ["squeue", "--me", "--all", "--noheader", f"--name={name}"]  # --all shows hidden partitions
    while not (outcome.done() and outcome.exception() is None):
        time.sleep(QUEUE_POLL_S)
        queue = subprocess.run(listing, capture_output=True)
        if queue.stdout.strip():
            submitted_by = 0
        elif outcome.done() or (queue.returncode == 0 and time.monotonic() > submitted_by):
            if not wait([outcome], 2 * QUEUE_POLL_S).done:  # a shared disk shows results late
                raise GazebenchError("Slurm ended it, by a cancel, a time limit or a lack of memory")
            return outcome.result()
