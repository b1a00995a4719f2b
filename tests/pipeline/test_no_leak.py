"""Test data changes nothing that is fitted or chosen, in any evaluation."""

from dataclasses import replace

import pytest

from gazebench import make_tokenizer
from gazebench.data.shift import add_noise, rotate
from gazebench.evaluation import baselines, mixture, recognition
from gazebench.evaluation.selection import EvalSettings
from gazebench.models.settings import TrainerSettings, TransformerSettings
from gazebench.pipeline.job import Job
from gazebench.pipeline.run import run_job
from gazebench.pipeline.streams import make_splits
from gazebench.store.cache import Cache
from tests.helpers import REPOSITORY, simulated

SHIPPED = sorted(path.stem for path in (REPOSITORY / "conf/eval").glob("*.yaml"))
# These have no sums by recording, and describe training data alone.
OF_TRAINING = {"motif/support_overlap", "motif/jaccard_2", "motif/jaccard_3"}
# These rotate through everyone whom the model has not seen, so one fold's test data is another's training.
IN_FOLDS = ("activity/ood", "identity/")


def spoilt(corpus, split):
    """With one of the test recordings made into very different gaze, and the id of that one."""
    index = split.indices("test")[-1]  # the last, so that the others keep their random numbers
    recordings = list(corpus.recordings)
    recordings[index] = add_noise(rotate(recordings[index], 90), 1)
    return replace(corpus, recordings=recordings), recordings[index].id


def test_a_test_recording_changes_no_other_recordings_score(tmp_path, monkeypatch):
    """Were anything fitted, stopped or counted on test data, the other test recordings' scores would move."""
    monkeypatch.setattr(recognition, "DRAWS", 1)
    monkeypatch.setattr(baselines, "KERNELS", 84)
    monkeypatch.setattr(mixture, "MAX_STEPS", 100)
    job = Job(
        simulated("sim_reading", 6, 80, rate_hz=30),
        make_tokenizer("vq_delta", k=16, codebook="pooled"),
        simulated("sim_reading", 10, 30, seed=1),
        model=TransformerSettings(layers=1, width=16),
        trainer=TrainerSettings(max_steps=20),
        eval=EvalSettings.named(*SHIPPED, predictability=True, window_s=3),
    )
    (source, source_id), (target, target_id) = map(spoilt, job.corpora, make_splits(job), strict=True)
    changed_ids = {source_id, target_id}
    before = run_job(job, Cache(tmp_path / "before"))
    after = run_job(replace(job, source=source, target=target), Cache(tmp_path / "after"))

    for file in ("tokenizer.json", "model.safetensors", "curves.json"):
        assert before.files[file] == after.files[file]
    assert {name: before.metrics[name] for name in OF_TRAINING} == {
        name: after.metrics[name] for name in OF_TRAINING
    }

    def others(result):
        rows = (row for row in result.scores.rows() if row.recording and row.recording not in changed_ids)
        return [row for row in rows if not row.metric.startswith(IN_FOLDS)]

    assert others(before) == others(after)
    checked = {row.metric.partition("/")[0] for row in others(before)}
    assert checked == {"ind", "ood", "regret", "order", "probe", "forecast", "source", "target", "activity"}
    assert before.metrics["ind/bits"] != after.metrics["ind/bits"]


@pytest.mark.parametrize("name", ["activity", "identity"])
def test_in_rotating_folds_a_recording_changes_every_probe_but_the_one_that_tests_it(
    name, tmp_path, monkeypatch
):
    tested, weights = [], []
    fit_ridge, fold_guesses = recognition.fit_ridge, recognition._fold_guesses

    def watched_fit(*arguments):
        weights.append((probe := fit_ridge(*arguments)).weights.tobytes())
        return probe

    def watched_fold(task, fold, *rest):
        first = len(weights)
        guesses = fold_guesses(task, fold, *rest)
        if task.windows.recordings[0].id == target.recordings[0].id:
            tested.append((0 in task.windows.recording[fold.test], weights[first]))
        return guesses

    monkeypatch.setattr(recognition, "fit_ridge", watched_fit)
    monkeypatch.setattr(recognition, "_fold_guesses", watched_fold)
    monkeypatch.setattr(recognition, "DRAWS", 1)
    monkeypatch.setattr(baselines, "KERNELS", 84)
    target = simulated("sim_reading", 5, 80, seed=1, rate_hz=30)
    other = replace(target, recordings=[add_noise(target.recordings[0], 1), *target.recordings[1:]])
    options = {"model": TransformerSettings(layers=1, width=16), "trainer": TrainerSettings(max_steps=10)}
    for corpus in (target, other):
        evaluation = EvalSettings.named(name, window_s=3)
        run_job(
            Job(simulated("sim_everyday"), make_tokenizer(), corpus, eval=evaluation, **options),
            Cache(tmp_path),
        )
    before, after = tested[: len(tested) // 2], tested[len(tested) // 2 :]
    assert len(before) == {"activity": 4, "identity": 2}[name] * (4 + baselines.has_minirocket())
    assert [first == second for first, second in zip(before, after, strict=True)] == [
        tests for tests, _ in before
    ]
