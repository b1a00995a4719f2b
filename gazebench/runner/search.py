"""A sweep whose sweeper, such as Optuna's, chooses each trial from the scores of earlier ones."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from hydra.core.utils import JobReturn, JobStatus

from gazebench.errors import ConfigError, GazebenchError
from gazebench.report.terminal import say
from gazebench.results.sweeps import Objective, PlannedJob
from gazebench.runner.command import Command
from gazebench.runner.composer import Planned
from gazebench.runner.plugins import run_sweeper
from gazebench.runner.sweep import SweepRun, keyed
from gazebench.settings import suggest

CHANGE_WHAT_IS_SCORED = ("seed", "split.", "eval", "min_events", "direction", "target")


def objectives(command: Command, first: Planned) -> list[Objective]:
    """What may rank the trials, best first. The first one that has a value is used."""
    spec = first.spec
    if spec.eval.split != "validation":
        raise ConfigError("A search must not see test data, so eval.split stays validation.")
    if not first.params:
        raise ConfigError(
            'A search needs a range or a list, as in "trainer.learning_rate=interval(0.001,0.01)".'
        )
    for axis in first.params:
        if axis.lstrip("+").startswith((*CHANGE_WHAT_IS_SCORED, "dataset")):
            raise ConfigError(
                f"A search over {axis} would pick the easiest data or the luckiest draw. Give one value."
            )
    ranking = {
        name: metric.better
        for name, metric in spec.eval.declared().items()
        if metric.better
        and not (metric.per_token and command.varies_tokens)
        and (metric.role != "target" or spec.target)
    }
    # The source's first, since tuning on the target would flatter the transfer to it.
    answers = sorted(spec.eval.answers(bool(spec.target)), key=lambda metric: metric.role == "target")
    names = [spec.run.objective] if spec.run.objective else [m.name for m in answers if m.name in ranking]
    if (name := next(iter(names), "null")) not in ranking:
        raise ConfigError(
            f"objective={name} cannot rank these trials. It must be a metric of eval={spec.eval.name} with a "
            "better direction, and not per token if the tokenizer varies, for which there is eval=forecast."
            f"{suggest(name, ranking)} Choose from: {', '.join(ranking)}"
        )
    return [Objective(own, ranking[own]) for own in names if ranking[own] == ranking[name]]


def run_search(command: Command, run: SweepRun, candidates: list[Objective]) -> int:
    config = copy.deepcopy(command.config)
    sweeper, typed = config.hydra.sweeper, str(config.hydra.overrides.hydra)
    sign = {"lower": 1, "higher": -1}[candidates[0].better]  # sweepers minimise
    if "direction" in sweeper:  # Optuna's
        direction = {"lower": "minimize", "higher": "maximize"}[candidates[0].better]
        if "sweeper.direction" in typed and direction not in str(sweeper.direction):
            raise ConfigError(f"hydra.sweeper.direction must be {direction} for {candidates[0].metric}.")
        sweeper.direction, sign = direction, 1
        if "max_failure_rate" not in typed:  # a trial that diverges leaves the others running
            sweeper.max_failure_rate = 1.0
        # The same trials again, so that a search resumes. With a storage, Optuna goes on by itself.
        if sweeper.sampler.get("seed", 0) is None and not sweeper.storage:
            sweeper.sampler.seed = 0

    def trial_outcomes(batch: Sequence[Sequence[str]]) -> list[JobReturn]:
        planned: dict[int, Planned] = {}
        for place, point in enumerate(batch):
            try:
                planned[place] = command.job(tuple(point))
            except ConfigError as error:
                say(f"Skipped a trial whose settings do not go together: {error}")
        jobs = keyed(list(planned.values()), len(run.sweep.jobs))
        run.run(jobs, list(planned.values()), sweeper.get("n_trials") or len(run.sweep.jobs) + len(jobs))
        values = {place: _value(run, job, candidates) for place, job in zip(planned, jobs, strict=True)}
        return [_outcome(point, values.get(place), sign) for place, point in enumerate(batch)]

    try:
        files = run_sweeper(config, command.sweeps, trial_outcomes)
    except (ValueError, RuntimeError, GazebenchError) as error:
        if isinstance(error, ConfigError) or not run.failed:
            raise
        files = {}  # the sweeper gave up over failed trials, whose causes are listed next
    return run.finish(files)


def _value(run: SweepRun, job: PlannedJob, candidates: list[Objective]) -> float | None:
    """The first trial that finishes settles which of the candidates is the objective."""
    if (result := job.result(run.folder)) is None:
        return None
    defined = [objective for objective in candidates if result.metrics.get(objective.metric) is not None]
    if not defined and not run.sweep.best(run.folder):
        name = candidates[0].metric
        raise ConfigError(
            f"objective={name} has no value: {result.nulls.get(name)}. Choose another objective."
        )
    if defined:
        candidates[:] = defined[:1]
        run.sweep = replace(run.sweep, objective=defined[0])
    return result.metrics.get(candidates[0].metric)


def _outcome(point: Sequence[str], value: float | None, sign: int) -> JobReturn:
    outcome = JobReturn(overrides=point, status=JobStatus.FAILED if value is None else JobStatus.COMPLETED)
    outcome.return_value = GazebenchError("The trial has no score.") if value is None else sign * value
    return outcome
