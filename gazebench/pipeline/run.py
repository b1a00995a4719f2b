"""Run one job, or return its finished result."""

import json
from datetime import UTC, datetime
from typing import Any

import polars as pl

from gazebench.evaluation.health import stream_health, vocabulary_health
from gazebench.models.saved import to_bytes
from gazebench.models.settings import TransformerSettings
from gazebench.pipeline import records, scoring
from gazebench.pipeline.findings import Findings
from gazebench.pipeline.flags import raise_flags
from gazebench.pipeline.forecasting import score_forecast
from gazebench.pipeline.job import Job
from gazebench.pipeline.probing import score_probes
from gazebench.pipeline.streams import Stream, make_streams
from gazebench.pipeline.training import trainings
from gazebench.results.folder import Result, find_result, to_json, write_result
from gazebench.store.cache import Cache
from gazebench.store.tables import to_csv, to_parquet
from gazebench.tokenizers import Tokenizer, saved


def run_job(job: Job, cache: Cache, *, progress: bool = False) -> Result:
    key = job.key()
    folder = cache.job_folder(key)
    if (result := find_result(folder)) is None:
        with cache.lock(key):
            if (result := find_result(folder)) is None:
                result = _measure(job, key, cache, progress)
                write_result(folder, result)
    return result


def models_to_train(job: Job, cache: Cache) -> set[str]:
    """The keys of the job's models that the cache lacks."""
    if not isinstance(job.model, TransformerSettings) or find_result(cache.job_folder(job.key())):
        return set()
    keys = {training.key() for training in trainings(job, make_streams(job, cache)[1]).values()}
    return {key for key in keys if cache.get("models", key) is None}


def token_files(job: Job, cache: Cache) -> dict[str, bytes]:
    """What `task=tokenize` adds to a result."""
    streams = make_streams(job, cache)[1]
    names = ("tokens.parquet", "target_tokens.parquet")
    return {name: to_parquet(records.tokens_table(one)) for name, one in zip(names, streams, strict=False)}


def _measure(job: Job, key: str, cache: Cache, progress: bool) -> Result:
    started = datetime.now(UTC)
    tokenizer, streams = make_streams(job, cache)
    findings = Findings()
    for stream in streams:
        counts = records.token_counts(stream, tokenizer.vocab_size)
        findings.add(
            f"{stream.role}/", stream_health(tokenizer, stream.all_tokens) | vocabulary_health(counts)
        )
    files = {
        "tokenizer.json": json.dumps(saved.to_json(tokenizer)).encode(),
        "recordings.csv": to_csv(records.recordings_table(streams)),
        "distributions.json": json.dumps(records.distributions(tokenizer, streams)).encode(),
        "trace.json": json.dumps(records.trace_excerpts(streams)).encode(),
    }
    if job.eval.transfer:
        files |= _train_and_score(findings, job, tokenizer, streams, cache, progress)
    raise_flags(findings, job, streams)
    return Result(
        key=key,
        about=job.about(),
        metrics=findings.metrics,
        nulls=findings.nulls,
        flags=findings.flags,
        datasets={stream.role: records.dataset_summary(stream) for stream in streams},
        provenance=records.provenance(job, started),
        files=files,
    )


def _train_and_score(
    findings: Findings, job: Job, tokenizer: Tokenizer, streams: list[Stream], cache: Cache, progress: bool
) -> dict[str, bytes]:
    needed = trainings(job, streams)
    bundles = {name: training.bundle(tokenizer, cache, progress) for name, training in needed.items()}
    findings.curves = {name: one.facts["curve"] for name, one in bundles.items() if "curve" in one.facts}
    models: dict[str, Any] = {
        name: job.model.load(bundle, tokenizer, job.trainer) for name, bundle in bundles.items()
    }
    model = models["source"]
    scoring.score_domains(findings, tokenizer, model, streams)
    if job.target:
        scoring.score_regret(findings, tokenizer.vocab_size, models.get("reference"), streams[1])
        scoring.score_motifs(findings, tokenizer.vocab_size, *streams)
    if job.eval.order:
        scoring.score_order(findings, model, models.get("shuffled"), streams[0], job.seed)
    if job.eval.probes:
        score_probes(findings, model, streams, job.seed)
    for stream in streams:
        if job.eval.predictability:
            scoring.score_predictability(findings, tokenizer.vocab_size, stream)
        if job.eval.forecast:
            score_forecast(findings, job, model, needed["source"].key(), stream, cache)
    losses = pl.DataFrame(findings.losses)
    return {
        "model.safetensors": to_bytes(job.model, bundles["source"]),
        "curves.json": to_json(findings.curves),
        "losses.parquet": to_parquet(losses),
        "per_person.csv": to_csv(records.per_person_table(losses)),
    }
