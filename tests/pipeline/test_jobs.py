import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx

from gazebench import load_model, make_tokenizer
from gazebench.data.shift import add_noise
from gazebench.data.splits import SplitSettings
from gazebench.errors import ConfigError, DataError
from gazebench.evaluation import mixture
from gazebench.evaluation.selection import EvalSettings
from gazebench.models.settings import NgramSettings, TrainerSettings, TransformerSettings
from gazebench.pipeline.job import Job
from gazebench.pipeline.run import models_to_train, run_job
from gazebench.pipeline.streams import make_splits, make_streams
from gazebench.store.cache import Cache
from tests.helpers import TOKENIZERS, corpus_of, simulated

FULL = EvalSettings.named("full")
TINY = {"model": TransformerSettings(layers=1, width=32), "trainer": TrainerSettings(max_steps=20)}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return Cache(tmp_path_factory.mktemp("cache"))


def small_job(tokenizer="ang_delta", settings=None, **options):
    options = {"target": simulated("sim_everyday")} | TINY | options
    return Job(options.pop("source", simulated()), make_tokenizer(tokenizer, **settings or {}), **options)


def changed(corpus, split, sides):
    recordings = zip(corpus.recordings, split.side, strict=True)
    return replace(
        corpus, recordings=[add_noise(one, 2) if side in sides else one for one, side in recordings]
    )


def test_regret_is_near_zero_between_two_draws_and_clear_between_datasets(cache):
    source, same, other = (
        simulated(name, 14, 240, seed=seed)
        for name, seed in (("sim_reading", 0), ("sim_reading", 1), ("sim_everyday", 0))
    )
    settings = {"model": TransformerSettings(layers=1), "trainer": TrainerSettings(max_steps=150)}
    near, far = (
        run_job(Job(source, make_tokenizer(), target, **settings), cache).metrics for target in (same, other)
    )
    assert abs(near["regret/raw"]) < 0.06
    assert far["regret/raw"] > 0.5
    assert far["regret/raw"] == approx(far["ood/bits"] - far["regret/reference_bits"])
    assert far["ood/degradation"] == approx(2 ** (far["ood/bits"] - far["ind/bits"]) - 1)
    assert far["regret/norm_unigram"] == approx(
        far["regret/raw"] / (far["regret/unigram_bits"] - far["regret/reference_bits"])
    )


@pytest.mark.parametrize("name", TOKENIZERS)
def test_every_representation_runs_every_measure(name, cache, monkeypatch):
    monkeypatch.setattr(mixture, "MAX_STEPS", 25)
    result = run_job(small_job(name, eval=FULL), cache)
    assert {name for name, value in result.metrics.items() if value is None} == set(result.nulls)
    headline = (
        ["ood/mse", "ind/r2"]
        if name == "continuous"
        else ["regret/raw", "order/sensitivity", "motif/jaccard_2"]
    )
    headline += ["forecast/ood_gain", "probe/quadrant_ind_f1", "probe/reversal_ood_untrained_f1"]
    for metric in headline:
        assert np.isfinite(result.metrics[metric])
    assert (result.metrics["ind/ppl"] is None) == (name == "continuous")


def test_stored_losses_add_up_to_every_test_token_once(cache):
    result = run_job(small_job(), cache)
    losses = pl.read_parquet(result.files["losses.parquet"])
    for domain, role in (("ind", "source"), ("ood", "target")):
        rows = losses.filter(measure=domain)
        assert (
            rows["count"].sum()
            == result.metrics[f"{domain}/tokens"]
            == result.datasets[role]["sides"]["test"]["tokens"]
        )
        assert rows["total"].sum() / rows["count"].sum() == approx(result.metrics[f"{domain}/bits"])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ang_delta", {}),
        ("vq_delta", {}),
        ("vq_delta", {"codebook": "pooled"}),
        ("quantile", {}),
        ("continuous", {}),
    ],
)
def test_test_data_changes_nothing_that_was_fitted(name, settings, tmp_path):
    job = small_job(name, settings)
    source_split, target_split = make_splits(job)
    other = replace(
        job,
        source=changed(job.source, source_split, ["test"]),
        target=changed(job.target, target_split, ["test"]),
    )
    first, second = (run_job(one, Cache(tmp_path / str(n))) for n, one in enumerate([job, other]))
    for file in ("tokenizer.json", "model.safetensors", "curves.json"):
        assert first.files[file] == second.files[file]
    assert first.files["losses.parquet"] != second.files["losses.parquet"]


def test_codebooks_see_only_the_training_split_that_their_policy_names(cache):
    def centres(policy, **options):
        job = small_job("vq_delta", {"codebook": policy, "k": 16}, **options)
        return make_streams(job, cache)[0].tokenizer.channels[0].quantizer.centres

    source, target = simulated(), simulated("sim_everyday")
    source_split, target_split = make_splits(small_job())
    assert centres("source") == centres(
        "source", source=changed(source, source_split, ["validation", "test"])
    )
    assert centres("source") == centres("source", target=changed(target, target_split, ["train"]))
    assert centres("source") != centres("source", source=changed(source, source_split, ["train"]))
    assert centres("sim_everyday") == centres("source", source=target, target=source)
    assert centres("sim_everyday") == centres("sim_everyday", target=None, codebook_corpus=target)
    assert centres("source") != centres("pooled") == centres("pooled", source=target, target=source)


def test_one_direction_trains_the_models_of_the_other(tmp_path):
    cache, forward = Cache(tmp_path), small_job()
    reverse = replace(forward, source=forward.target, target=forward.source)
    assert len(models_to_train(reverse, cache)) == 3  # the third is the larger dataset's, cut to size
    there = run_job(forward, cache).metrics
    assert models_to_train(reverse, cache) == set()
    assert run_job(reverse, cache).metrics["regret/reference_bits"] == there["ind/bits"]
    assert len(models_to_train(replace(reverse, seed=1), cache)) == 3


def test_order_matters_only_when_tokens_depend_on_it(cache):
    rng = np.random.default_rng(0)
    independent = [rng.uniform(-6, 6, (2500, 2)) for _ in range(8)]
    ordered = [np.sort(path.reshape(-1, 50, 2), axis=1).reshape(-1, 2) for path in independent]
    tokenizer = make_tokenizer("anchor_ang", event_interface="tick")
    options = TINY | {"eval": EvalSettings.named("order"), "trainer": TrainerSettings(max_steps=60)}
    flat, steep = (
        run_job(Job(corpus_of(paths), tokenizer, **options), cache).metrics
        for paths in (independent, ordered)
    )
    assert abs(flat["order/sensitivity"]) < 0.02 and abs(flat["order/learning_gap"]) < 0.02
    assert steep["order/sensitivity"] > 1 and steep["order/learning_gap"] > 1


def test_a_one_token_stream_gives_nulls_with_reasons_and_a_flag(cache):
    result = run_job(small_job("event_only", {"event_interface": "frame_span"}, eval=FULL), cache)
    for metric in ("ood/degradation", "order/sensitivity", "order/learning_gap", "regret/norm_markov"):
        assert result.metrics[metric] is None and "single token" in result.nulls[metric]
    assert {"source_collapsed", "target_collapsed"} <= set(result.flags)


def test_flags_name_what_misleads(cache):
    flags = run_job(small_job(), cache).flags
    assert {"rates_differ", "target_short_stride", "source_undertrained"} <= set(flags)
    assert not {"source_short_stride", "source_collapsed", "source_worse_than_uniform"} & set(flags)
    rng = np.random.default_rng(0)
    left, right = (
        corpus_of([rng.normal(yaw, 3, (200, 2)) for _ in range(4)], name=str(yaw)) for yaw in (-30, 30)
    )
    job = Job(left, make_tokenizer("anchor_ang", event_interface="tick"), right, model=NgramSettings(order=3))
    assert {"target_worse_than_uniform", "reference_below_unigram"} <= set(run_job(job, cache).flags)


def test_an_ngram_model_has_null_state_measures(cache):
    result = run_job(small_job(model=NgramSettings(), eval=FULL), cache)
    assert result.metrics["ind/bits"] == approx(result.metrics["source/kn_bits_3"])
    assert (
        "no states" in result.nulls["forecast/ind_gain"]
        and "no states" in result.nulls["probe/motion_ood_f1"]
    )


def test_a_small_target_is_scored_whole_and_per_person(cache):
    job = small_job(target=simulated("sim_everyday", 2), whole_target=True, eval=FULL)
    result = run_job(job, cache)
    assert result.metrics["ood/tokens"] == result.metrics["target/tokens"]
    assert result.metrics["regret/raw"] is None
    assert len(pl.read_csv(result.files["per_person.csv"]).filter(measure="ood")) == 2
    with pytest.raises(DataError, match=r"target\.split=all"):
        run_job(replace(job, whole_target=False), cache)


def test_upsampled_data_has_no_forecast_gain(cache):
    job = small_job(target=simulated("sim_everyday", resample_hz=30), eval=EvalSettings.named("forecast"))
    result = run_job(job, cache)
    assert "future" in result.nulls["forecast/ood_gain"] and "forecast/ind_gain" not in result.nulls


def test_validation_can_be_scored_in_place_of_test(cache):
    result = run_job(small_job(eval=EvalSettings.named("transfer", split="validation")), cache)
    assert result.metrics["ind/tokens"] == result.datasets["source"]["sides"]["validation"]["tokens"]


def test_too_few_events_is_explained(cache):
    with pytest.raises(DataError, match=r"no tokens.*Lower min_events"):
        run_job(small_job(min_events=5000), cache)


@pytest.mark.parametrize("model", [TINY["model"], NgramSettings()])
def test_a_reloaded_model_gives_the_stored_losses(model, cache):
    job = small_job("vq_delta", model=model)
    result = run_job(job, cache)
    trained = load_model(cache.job_folder(result.key))
    row = pl.read_parquet(result.files["losses.parquet"]).filter(measure="ood").row(0, named=True)
    (recording,) = (one for one in job.target.recordings if one.id == row["recording"])
    assert trained.score(recording).sum() == approx(row["total"], rel=1e-5)
    assert json.loads(result.files["tokenizer.json"])["format_version"] >= 1


def test_embeddings_at_frame_times_use_only_what_is_known(cache):
    trained = load_model(cache.job_folder(run_job(small_job(), cache).key))
    recording = simulated().recordings[0]
    live = trained.with_tokenizer(trained.tokenizer.causal())
    known_at_ms = live.tokenizer.encode(recording).known_at_ms
    states = trained.embed(recording, [known_at_ms[0] - 1, known_at_ms[50]], "recording")
    assert not states[0].any()
    assert states[1] == approx(live.embed(recording)[np.sum(known_at_ms <= known_at_ms[50]) - 1], abs=1e-5)


def test_size_matched_regret_leaves_out_what_more_data_buys(cache):
    """Two draws of one kind of gaze differ only in size, so all of the plain regret is owed to that."""
    small, large = simulated("sim_reading", 10, 20, seed=1), simulated("sim_reading", 10, 400)
    found = run_job(
        Job(small, make_tokenizer("vq_delta"), large, model=NgramSettings(order=2)), cache
    ).metrics
    assert found["regret/raw"] > 0.6 and abs(found["regret/size_matched"]) < 0.3 * found["regret/raw"]
    alike = run_job(
        Job(small, make_tokenizer(), simulated("sim_reading", 10, 20), model=NgramSettings()), cache
    )
    assert "similar size" in alike.nulls["regret/size_matched"]


def test_several_sources_keep_their_own_splits_and_get_their_own_scores(cache):
    sources = [simulated(), simulated("sim_everyday")]
    job = small_job(source=sources, target=None)
    assert make_splits(job) == [make_splits(replace(job, source=source))[0] for source in sources]
    result = run_job(job, cache)
    each = {source.name: result.scores.sums("ind/bits", source.name) for source in sources}
    for source, split in zip(sources, make_splits(job), strict=True):
        assert {row.person for row in each[source.name]} == {split.group[n] for n in split.indices("test")}
    tokens = {name: sum(row.count for row in rows) for name, rows in each.items()}
    pooled = sum(result.metrics[f"ind/bits/{name}"] * count for name, count in tokens.items())
    assert result.metrics["ind/bits"] == approx(pooled / result.metrics["ind/tokens"])
    reading, everyday = (
        run_job(replace(job, source_weights=weights), cache).metrics for weights in [(20, 1), (1, 20)]
    )
    assert everyday["ind/bits/sim_everyday"] < reading["ind/bits/sim_everyday"]
    assert reading["ind/bits/sim_reading"] < everyday["ind/bits/sim_reading"]
    with pytest.raises(ConfigError, match="each of the 2"):
        replace(job, source_weights=(1,))
    with pytest.raises(DataError, match="both hold"):
        replace(job, source=[sources[0], replace(sources[0], name="copy")])


def test_fine_tuning_keeps_the_codebook_and_scores_nobody_that_the_start_has_seen(cache):
    first = run_job(small_job("vq_delta", target=None), cache)
    model = TransformerSettings(init=str(cache.job_folder(first.key)))
    job = small_job("vq_delta", source=simulated("sim_everyday"), target=None, model=model)
    tuned = run_job(job, cache)
    assert tuned.model.tokenizer == first.model.tokenizer
    assert first.model.trained_on < tuned.model.trained_on
    with pytest.raises(ConfigError, match="holds a model of tokenizer=vq_delta"):
        run_job(replace(job, tokenizer=make_tokenizer()), cache)
    with pytest.raises(DataError, match="learnt from every test person"):
        run_job(replace(job, source=simulated(), split=SplitSettings(fold=1)), cache)
    whole = run_job(replace(job, target=simulated(), whole_target=True), cache)
    assert {row.person for row in whole.scores.sums("ood/bits")} == {
        row.person for row in first.scores.sums("ind/bits")
    }
    assert "5 participant(s) of sim_reading are not scored" in whole.flags["target_seen"]


def test_equal_ids_in_another_study_leave_the_source_model_alone(cache):
    namesakes = simulated(duration_s=30, fixation_ms=200, rate_hz=30)
    alone, beside = (
        run_job(small_job(model=NgramSettings(), **options), cache)
        for options in ({"target": None}, {"target": namesakes, "whole_target": True})
    )
    assert alone.files["model.safetensors"] == beside.files["model.safetensors"]
    assert "split.same_people=true" in beside.flags["shared_ids"]


def test_mixed_rates_are_not_reported_as_one(cache):
    mixed = replace(simulated(), recordings=simulated().recordings + simulated("sim_everyday").recordings)
    result = run_job(Job(mixed, make_tokenizer(), eval=EvalSettings.named("health")), cache)
    assert "from 10 to 60 Hz" in result.nulls["source/rate_hz"]
