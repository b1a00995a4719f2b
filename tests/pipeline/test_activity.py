"""Activity and identity cannot be fooled."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from gazebench import make_tokenizer
from gazebench.data.corpus import Corpus
from gazebench.data.dataset import Dataset
from gazebench.data.recording import ACTIVITY, Span, make_recording
from gazebench.data.shift import add_noise
from gazebench.errors import DataError
from gazebench.evaluation import baselines, recognition
from gazebench.evaluation.selection import EvalSettings
from gazebench.evaluation.windows import cut_windows
from gazebench.models.settings import NgramSettings, TrainerSettings, TransformerSettings
from gazebench.pipeline.job import Job
from gazebench.pipeline.run import run_job
from gazebench.settings import preset
from gazebench.store.cache import Cache
from tests.helpers import simulated

WHO = ["", "untrained_", "counts_", "statistics_", "minirocket_"]


@pytest.fixture(autouse=True)
def small_baselines(monkeypatch):
    monkeypatch.setattr(baselines, "KERNELS", 168)
    monkeypatch.setattr(recognition, "DRAWS", 2)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cache = Cache(tmp_path_factory.mktemp("cache"))

    def run(target, name="activity", source=None, split="test", **options):
        options = {
            "model": TransformerSettings(layers=1, width=16),
            "trainer": TrainerSettings(max_steps=20),
        } | options
        evaluation = EvalSettings.named(name, window_s=4, split=split)
        source = source or simulated("sim_everyday", rate_hz=30)
        return run_job(Job(source, make_tokenizer("log_polar"), target, eval=evaluation, **options), cache)

    return run


def people(count=8, seconds=40, **settings):
    return simulated("sim_everyday", count, seconds, **{"seed": 1, "rate_hz": 30} | settings).recordings


def labelled(recordings, labels):
    pairs = enumerate(zip(recordings, labels, strict=True))
    return Corpus(
        "study", [replace(one, id=f"r{n:02}").with_labels(ACTIVITY, label) for n, (one, label) in pairs]
    )


def planted(count=8):
    """Everyone makes small saccades in one recording, and large ones in another."""
    return labelled(
        people(count, saccade_deg=1.5)[::2] + people(count, saccade_deg=14)[1::2],
        ["small"] * count + ["large"] * count,
    )


def accuracies(result, prefix="activity/ood"):
    return [result.metrics[f"{prefix}_{who}balanced_accuracy"] for who in WHO]


def test_a_planted_class_is_found_and_everyone_is_tested_once(run):
    result = run(planted())
    assert min(accuracies(result)) > 0.7 and max(accuracies(result)) > 0.9
    assert result.metrics["activity/ood_chance_balanced_accuracy"] == 0.5
    rows = result.scores.sums("activity/ood_balanced_accuracy")
    assert len({row.person for row in rows}) == 8
    assert sum(row.count for row in rows) == result.metrics["activity/ood_windows"] > 140
    confusion = result.scores.sums("activity/ood_confusion")
    assert sum(row.total for row in confusion if row.label == row.predicted) == sum(row.total for row in rows)
    assert (
        0.5
        < result.metrics["activity/ood_balanced_accuracy_5"]
        < result.metrics["activity/ood_balanced_accuracy"]
    )
    assert "no class has 80" in result.nulls["activity/ood_balanced_accuracy_80"]
    assert result.about["answer"] == "activity/{domain}_balanced_accuracy"


def test_shuffled_labels_score_at_chance(run):
    rng = np.random.default_rng(0)
    spans = [
        [Span(start, start + 4000, rng.choice(["a", "a", "b"])) for start in range(0, 120_000, 4000)]
        for _ in range(16)
    ]
    recordings = [one.with_spans(ACTIVITY, own) for one, own in zip(people(8, 120), spans, strict=True)]
    assert accuracies(run(Corpus("study", recordings))) == approx([0.5] * 5, abs=0.07)


def test_labels_that_only_follow_the_person_score_at_chance_although_people_are_told_apart(run):
    study = labelled(people(40, 24, person_spread=0.6), np.repeat(list("ab" * 20), 2))
    assert accuracies(run(study)) == approx([0.5] * 5, abs=0.15)
    identity = run(study, "identity").metrics
    assert (
        identity["identity/ood_statistics_balanced_accuracy"]
        > 4 * identity["identity/ood_chance_balanced_accuracy"]
    )


def test_people_who_do_not_differ_are_not_identified(run):
    result = run(Corpus("study", people(6, 160, person_spread=0)), "identity")
    assert accuracies(result, "identity/ood") == approx([1 / 6] * 5, abs=0.07)


def test_tasks_that_everyone_does_once_do_not_push_identity_below_chance(run):
    sizes = {"small": 1.5, "middle": 5, "large": 14}
    tasks = [
        people(8, person_spread=0, saccade_deg=size, seed=seed)[::2]
        for seed, size in enumerate(sizes.values())
    ]
    recordings = [replace(one, participant=f"p{n}") for task in tasks for n, one in enumerate(task)]
    result = run(labelled(recordings, np.repeat(list(sizes), 8)), "identity", model=NgramSettings())
    assert result.metrics["identity/ood_statistics_balanced_accuracy"] == approx(1 / 8, abs=0.05)


def test_gaze_outside_a_window_leaves_its_vector_unchanged(run):
    model, recording = run(planted()).model, people()[0]
    inside = (recording.time_ms >= 8000) & (recording.time_ms < 12_000)
    other = replace(
        recording, yaw_deg=np.where(inside, recording.yaw_deg, add_noise(recording, 5).yaw_deg + 30)
    )
    windows = [
        cut_windows([one], 4000, lambda _: [Span(4000, 16_000, "a")]).gaze for one in (recording, other)
    ]
    for vectors in (
        model.pool,
        lambda gaze: baselines.counts(model.tokenizer, gaze),
        lambda gaze: baselines.statistics(gaze, 4000),
        lambda gaze: baselines.minirocket(gaze, 4000)(np.array([1])),
    ):
        assert np.isclose(*map(vectors, windows), atol=1e-6).all(axis=1).tolist() == [False, True, False]


def test_windows_lie_inside_one_span_and_are_half_valid():
    time_ms = np.r_[np.arange(0, 5200, 100), np.arange(6000, 10_000, 100)]
    recording = make_recording(time_ms, time_ms / 1000, time_ms / 1000, (time_ms < 1000) | (time_ms >= 1600))
    windows = cut_windows([recording], 1000, lambda _: [Span(0, 2900, "a"), Span(3000, 60_000, "b")])
    assert windows.start_ms.tolist() == [0, 3000, 4000, 6000, 7000, 8000, 9000]
    assert "".join(windows.label) == "abbbbbb"


def test_in_domain_only_people_held_out_from_the_model_are_tested(run):
    windows = {}
    for split in ("test", "validation"):
        result = run(None, source=planted(), split=split)
        windows[split] = result.metrics["activity/ind_windows"]
        rows = result.scores.sums("activity/ind_balanced_accuracy")
        lines = result.files["recordings.csv"].decode().splitlines()
        assert {row.recording for row in rows} == {
            line.split(",")[2] for line in lines if f",{split}," in line
        }
    assert windows["validation"] < windows["test"]  # validation leaves the test people out altogether


def test_a_probe_is_carried_across_trackers_where_classes_are_shared(run):
    source = simulated("sim_reading", 6, 80, rate_hz=30)
    result = run(simulated("sim_reading", 4, 80, seed=1), source=source)
    assert (
        result.metrics["activity/across_auc"] > 0.8 and result.metrics["activity/across_statistics_auc"] > 0.9
    )
    assert "activity/across_auc" not in run(planted(), source=source).metrics


def test_a_class_that_one_person_holds_is_left_out_by_name(run):
    result = run(labelled(people(4), [*"abababa", "juggling"]), model=NgramSettings())
    assert "held by one person: the activity juggling" in result.flags["target_lone_activity"]
    assert result.metrics["activity/ood_chance_balanced_accuracy"] == 0.5
    assert "no states" in result.nulls["activity/ood_balanced_accuracy"]
    result = run(labelled(people(4), "aabbccdd"), model=NgramSettings())
    assert "cannot be told from the person" in result.nulls["activity/ood_statistics_balanced_accuracy"]
    assert "cannot be told from the person" in result.flags["target_no_activity"]


def test_a_class_that_is_missing_from_a_fold_is_named(run):
    study = planted()
    tested = {row.person for row in run(None, source=study).scores.sums("activity/ind_balanced_accuracy")}
    third = [one for one in people(seed=1, saccade_deg=5)[::2] if one.participant not in tested][:3]
    extra = [replace(one, id=f"x{n}").with_labels(ACTIVITY, "rare") for n, one in enumerate(third)]
    result = run(None, source=Corpus("study", study.recordings + extra))
    assert "missing from the tested people: the activity rare" in result.flags["source_untested_activity"]


def test_a_dataset_without_activities_is_refused_with_the_settings_to_use(run):
    plain = Corpus("plain", [replace(one, spans={}) for one in people()])
    with pytest.raises(DataError, match=r"plain has no activities.*dataset\.activity_pattern"):
        run(None, source=plain)
    assert "target.activity_pattern" in run(plain, model=NgramSettings()).flags["target_no_activity"]


@pytest.mark.real_data
def test_the_real_tasks_have_their_known_windows_and_baseline(real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(baselines, "has_minirocket", lambda: False)
    for name, windows, accuracy in [
        ("gear", 786, 0.89),
        ("desktop", 1439, 0.53),
        ("egtea", 1485, 0.52),
        ("errands", 1551, 0.78),
    ]:
        target = Dataset.from_config(preset("dataset", name) | {"root": real_data / name}).load()
        job = Job(
            simulated(), make_tokenizer(), target, model=NgramSettings(), eval=EvalSettings.named("activity")
        )
        found = run_job(job, Cache(tmp_path)).metrics
        assert found["activity/ood_windows"] == approx(windows, rel=0.01)
        assert found["activity/ood_statistics_balanced_accuracy"] == approx(accuracy, abs=0.05)
