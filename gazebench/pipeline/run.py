"""Run one job, or return its finished result."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

from gazebench.data.names import name_key
from gazebench.data.splits import SEEN, TEST
from gazebench.errors import ConfigError, TrainingError
from gazebench.evaluation import Context, Evaluation, File, Flag, Score
from gazebench.evaluation.scores import Scores
from gazebench.evaluation.training import Training, training_data
from gazebench.pipeline import files
from gazebench.pipeline.job import Job
from gazebench.pipeline.provenance import provenance
from gazebench.pipeline.streams import make_streams
from gazebench.results.folder import Result, find_result, write_result
from gazebench.results.score_files import score_files
from gazebench.store.cache import Cache


def run_job(job: Job, cache: Cache, *, progress: bool = False) -> Result:
    key = job.key()
    folder = cache.job_folder(key)
    if job.trainer.must_run or (result := find_result(folder)) is None:
        with cache.lock(key):
            if job.trainer.must_run or (result := find_result(folder)) is None:
                result = _measure(job, key, cache, progress)
                write_result(folder, result)
    return result


def models_to_train(job: Job, cache: Cache) -> set[str]:
    """The keys of the job's models that the cache lacks."""
    if find_result(cache.job_folder(job.key())):
        return set()
    keys = {training.key for training in _prepare(job, cache)[1].values()}
    return {key for key in keys if cache.get("models", key) is None}


def token_files(job: Job, cache: Cache) -> dict[str, bytes]:
    """What `task=tokenize` adds to a result."""
    names = ("tokens.parquet", "target_tokens.parquet")
    return dict(zip(names, map(files.tokens_file, make_streams(job, cache)), strict=False))


def _prepare(job: Job, cache: Cache) -> tuple[Context, dict[str, Training]]:
    """Everything that is checked and planned before a model is trained."""
    streams, source = make_streams(job, cache), None
    if job.eval.uses_model and not job.ready:
        data = training_data(streams[0], job.source_weights, reads_tokens=job.learner.reads_tokens)
        source = Training(job.learner, job.trainer, job.seed, data, job.start)
    context = Context(streams, job.learner, source, job.split, job.min_events, job.seed, cache)
    trainings = {}
    if source:
        context.require_sides(context.source)
        trainings["source"] = source
    for evaluation in job.eval.evaluations:
        evaluation.check(context)
    for evaluation in job.eval.evaluations:
        trainings |= evaluation.trainings(context)
    return context, trainings


def _measure(job: Job, key: str, cache: Cache, progress: bool) -> Result:
    started = datetime.now(UTC)
    context, trainings = _prepare(job, cache)
    context.models.update({name: training.model(cache, progress) for name, training in trainings.items()})
    if job.ready:
        context.models["source"] = job.ready
    outcomes = [outcome for evaluation in job.eval.all for outcome in _checked(evaluation, context)]
    scores = Scores(job.eval.declared(), [outcome for outcome in outcomes if isinstance(outcome, Score)])
    flags = [outcome for outcome in outcomes if isinstance(outcome, Flag)]
    flags += [*_split_flags(job, context), *_training_flags(context, trainings)]
    for evaluation in job.eval.evaluations:
        if evaluation.uses_model:
            context.models["source"] = evaluation.model_to_keep(context)
    own_files = files.stream_files(context.streams) | files.model_files(context.models) | score_files(scores)
    measured = [metric for metric in job.eval.answers(bool(job.target)) if scores.sums(metric.name)]
    return Result.of(
        scores,
        key=key,
        about=job.about() | {"answer": (measured[0].family or measured[0].name) if measured else None},
        flags={flag.name: flag.text for flag in flags},
        no_verdict=sorted({flag.name for flag in flags if flag.no_verdict}),
        datasets={stream.role: files.dataset_summary(stream) for stream in context.streams},
        methods=[
            own.method.format(**dict(own)) for own in job.eval.evaluations if own.method and _ran(own, scores)
        ],
        provenance=provenance(context, started),
        files={outcome.name: outcome.content for outcome in outcomes if isinstance(outcome, File)}
        | own_files,
    )


def _checked(evaluation: Evaluation, context: Context) -> Iterator[Score | Flag | File]:
    declared, name = evaluation.declared(), type(evaluation).__name__
    for outcome in evaluation.run(context):
        if not isinstance(outcome, Score | Flag | File):
            raise ConfigError(f"{name}.run yields scores, flags and files, not a {type(outcome).__name__}.")
        if isinstance(outcome, Score) and outcome.metric not in declared:
            raise ConfigError(f"{name} scored {outcome.metric}, which is not among its `metrics`.")
        if isinstance(outcome, Score) and not math.isfinite(outcome.total):
            raise TrainingError(
                f"{outcome.metric} came out as {outcome.total}. "
                "If a model diverged, lower trainer.learning_rate."
            )
        yield outcome


def _ran(evaluation: Evaluation, scores: Scores) -> bool:
    return any(map(scores.sums, evaluation.declared()))


def _split_flags(job: Job, context: Context) -> Iterator[Flag]:
    if not job.eval.uses_model:
        return
    for stream in context.streams:
        name, role, split = stream.name, stream.role, stream.split
        if stream.trainable and split.unit == "recording":
            text = f"{name} is split by recording, so a person may be in training and test."
            if job.split.by == "participant":
                text += " Name its people with participant_pattern or participant_column."
            yield Flag(f"{role}_split_by_recording", text)
        unscored = {SEEN} if stream.trainable else set(split.side) - {TEST}
        people = zip(split.group, split.side, stream.seen, strict=True)
        if left_out := {group for group, side, seen in people if side in unscored or (job.ready and seen)}:
            text = f"{len(left_out)} {split.unit}(s) of {name} are not scored, as the model learnt from them."
            yield Flag(f"{role}_seen", text)
    if (target := context.target) and not job.split.same_people:
        origins = {recording.origin for recording in context.source.all_recordings}
        pairs = zip(target.split.group, target.all_recordings, strict=True)
        copies = {group for group, recording in pairs if recording.origin in origins}
        ids = set(map(name_key, set(target.split.group) - copies))
        if shared := ids & set(map(name_key, context.source.split.group)):
            yield Flag(
                "shared_ids",
                f"{len(shared)} id(s) are in both datasets, and are taken as different people. If they are "
                "the same, add split.same_people=true, or a test person may have been trained on.",
            )


def _training_flags(context: Context, trainings: dict[str, Training]) -> Iterator[Flag]:
    for name in trainings:
        facts = context.models[name].saved.facts
        if facts.get("undertrained"):
            yield Flag(
                f"{name}_undertrained",
                f"The {name.replace('_', ' ')} model was still improving when its training ended. Raise "
                "trainer.max_steps, or trainer.learning_rate if that is very low.",
            )
        if facts.get("unused_gpu"):
            yield Flag("unused_gpu", facts["unused_gpu"])
