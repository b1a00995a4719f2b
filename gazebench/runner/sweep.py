"""Plan a sweep, launch its unfinished jobs, follow them, and report."""

import threading
from dataclasses import replace
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from gazebench.atomic import write_text, writing
from gazebench.errors import GazebenchError
from gazebench.pipeline.run import models_to_train
from gazebench.report import write_report
from gazebench.report.terminal import console, print_report, say
from gazebench.results.folder import MANIFEST, find_result, run_name
from gazebench.results.sweeps import FAILURE, PlannedJob, Sweep, find_sweep, write_sweep
from gazebench.runner.arguments import quoted
from gazebench.runner.composer import Planned, composed, config_text
from gazebench.runner.execute import PLANNED, execute, is_waiting
from gazebench.runner.launch import launch
from gazebench.runner.mirror import Mirror
from gazebench.runner.plugins import Callbacks

POLL_S = 0.3


def keyed(planned: list[Planned], first_number: int = 0) -> list[PlannedJob]:
    """Every dataset is checked, then read, before any job starts."""
    for plan in planned:
        plan.spec.check_datasets()
    jobs = []
    for number, plan in enumerate(planned, first_number):
        job = plan.spec.load_job()
        key, about = job.key(), job.about()
        jobs.append(
            PlannedJob(run_name(about, plan.params), f"jobs/{number:03}-{key}", key, plan.params, about)
        )
    return jobs


def dry_run(jobs: list[PlannedJob], planned: list[Planned]) -> None:
    missing: set[str] = set()
    for job, plan in zip(jobs, planned, strict=True):
        state = "finished" if find_result(plan.spec.cache.job_folder(job.key)) else "to run"
        try:
            missing |= models_to_train(plan.spec.load_job(), plan.spec.cache)
        except GazebenchError as error:
            state = f"will fail: {error}"
        say(f"{job.name}: {state}")
    say(f"{len(jobs)} jobs, {len(missing)} models still to train.")


class SweepRun:
    """A sweep at work in its folder. It starts without jobs, since a search adds them as it goes."""

    def __init__(self, sweep: Sweep, first: Planned) -> None:
        self.sweep, self.task = sweep, first.spec.run.task
        folder = Path(composed(first.overrides).hydra.sweep.dir).expanduser()
        self.folder = folder.with_name(sweep.id) if folder.name == "auto" else folder
        self.config = composed((*first.overrides, f"hydra.sweep.dir={quoted(str(self.folder.absolute()))}"))
        self.mirror = Mirror(first.spec.run, self.folder)
        self.failed: list[PlannedJob] = []
        self.stopped = "it did not finish"
        self.earlier = find_sweep(self.folder)
        self.callbacks = Callbacks(self.config)
        self.callbacks.notify("on_multirun_start", config=self.config, config_name="config")

    def run(self, jobs: list[PlannedJob], planned: list[Planned], total: int) -> None:
        """`total` is the number of jobs that the whole sweep will have."""
        before = len(self.sweep.jobs)
        self.sweep = replace(self.sweep, jobs=self.sweep.jobs + jobs)
        if not self._earlier_is_better():
            write_sweep(self.folder, self.sweep)
        waiting = [
            (job, plan) for job, plan in zip(jobs, planned, strict=True) if not self._restore(job, plan)
        ]
        if not self.sweep.objective:
            say(f"{self.sweep.id}: {total} jobs, {total - len(waiting)} already finished.")
        if not waiting:
            return
        overrides = {
            self.folder / job.folder: [*plan.overrides, f"hydra.sweep.subdir={job.folder}"]
            for job, plan in waiting
        }
        launched = threading.Event()
        arguments = ([job for job, _ in waiting], total, launched)
        follower = threading.Thread(target=self._follow, args=arguments, daemon=True)
        follower.start()
        try:
            launch(self.config, self.callbacks, overrides, before)
        except Exception as error:  # such as Slurm refusing or cancelling a job
            self.stopped = f"the launcher stopped before it finished: {error}"
        finally:
            launched.set()
        follower.join()
        self.failed += [job for job, _ in waiting if not self._is_finished(job)]

    def cause(self, job: PlannedJob) -> str:
        return (job.failure(self.folder) or self.stopped).split("\n\nTraceback")[0]

    def finish(self, sweeper_files: dict[str, bytes] | None = None) -> int:
        for job in self.failed:
            say(f"Failed: {job.name}: {self.cause(job)}", style="red")
        say(f"{len(self.sweep.jobs) - len(self.failed)} of {len(self.sweep.jobs)} jobs finished.")
        if self.failed and self._earlier_is_better():
            say(f"{self.folder} keeps its earlier sweep. For a report with holes, use another folder.")
        else:
            write_sweep(self.folder, self.sweep, sweeper_files)
            print_report(write_report(self.folder, reuse=True))
            self.mirror.sweep(self.sweep)
            say(self.mirror.status())
        self.callbacks.notify("on_multirun_end", config=self.config, config_name="config")
        if self.failed:
            say("Run the same command again to retry the rest.")
        return 1 if self.failed else 0

    def _earlier_is_better(self) -> bool:
        """Until this sweep finishes, another in the folder stays if it is whole or has more results."""
        if self.earlier is None or self.earlier.id == self.sweep.id:
            return False
        theirs, ours = (
            [(self.folder / job.folder / MANIFEST).exists() for job in sweep.jobs]
            for sweep in (self.earlier, self.sweep)
        )
        return all(theirs) or sum(theirs) > sum(ours)

    def _is_finished(self, job: PlannedJob) -> bool:
        result = job.result(self.folder)
        return result is not None and (self.task == "run" or "tokens.parquet" in result.files)

    def _restore(self, job: PlannedJob, plan: Planned) -> bool:
        """Whether the job is finished, here or in the cache. If not, its folder is made ready to launch."""
        own = self.folder / job.folder
        with writing(own):
            (own / FAILURE).unlink(missing_ok=True)
        if self._is_finished(job):
            return True
        cached = find_result(plan.spec.cache.job_folder(job.key))
        if cached and self.task == "run" and not plan.spec.trainer.must_run:
            execute(plan.config, own)
            (own / PLANNED).unlink(missing_ok=True)
            return True
        write_text(own / PLANNED, config_text(plan.config))
        return False

    def _follow(self, waiting: list[PlannedJob], total: int, launched: threading.Event) -> None:
        """Show and mirror jobs as their files appear, which works alike under every launcher."""
        done = len(self.sweep.jobs) - len(waiting)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Jobs", total=total, completed=done)
            last_look = False
            while waiting and not last_look:
                last_look = launched.wait(POLL_S)
                for job in [job for job in waiting if not is_waiting(self.folder / job.folder)]:
                    waiting.remove(job)
                    done += 1
                    progress.advance(bar)
                    say(f"[{done}/{total}] {'FAILED' if job.failure(self.folder) else 'done'}: {job.name}")
                    self.mirror.sweep_job(self.sweep, job)
