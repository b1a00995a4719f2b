import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from gazebench import load_tokenizer
from gazebench.models import training
from gazebench.results.folder import read_result
from gazebench.results.sweeps import read_sweep
from tests.helpers import QUICK, REPOSITORY, SMALL, TINY, finish, mlflow_runs, simulated, start, sweep_metrics

REGRET = [
    "experiment=regret",
    "hydra/launcher=basic",
    "dataset=sim_everyday",
    *TINY,
    "tokenizer=ang_delta,log_polar",
    "seed=0",
    "split.fold=0",
    "track=false",
]


@pytest.fixture
def trained(monkeypatch):
    """One entry for each model that is trained."""
    calls, loop = [], training.Loop
    monkeypatch.setattr(training, "Loop", lambda *given: calls.append(given[-1]) or loop(*given))
    return calls


def test_no_model_is_trained_twice_unless_its_file_is_damaged(gazebench, trained):
    # For each tokenizer a model on each dataset, and one on the larger cut down to the smaller's size.
    assert "4 jobs, 6 models still to train" in gazebench(*REGRET, "dry_run=true")[1]
    assert gazebench(*REGRET)[0] == 0
    assert len(trained) == 6
    assert "4 jobs, 4 already finished" in gazebench(*REGRET)[1]
    assert "8 jobs, 6 models still to train" in gazebench(*REGRET, "seed=0,1", "dry_run=true")[1]
    gazebench(*TINY, "track=false", "eval=probes")
    assert len(trained) == 6
    (table,) = Path("multirun_sweeps").glob("regret-*/results.csv")
    assert pl.read_csv(table)["regret/raw"].is_finite().to_list() == [True] * 4

    expected = sweep_metrics(".")
    for path in [*Path().rglob("metrics.json"), next(Path("outputs/cache/models").iterdir())]:
        path.write_bytes(path.read_bytes()[:-9])
    assert gazebench(*REGRET)[0] == 0
    assert sweep_metrics(".") == expected
    assert len(trained) == 7


@pytest.mark.parametrize("key", ["tokenizer.delta_stride_ms", "++tokenizer.delta_stride_ms"])
def test_a_typed_sweep_replaces_the_studys_and_its_rows_ran_as_labelled(key, gazebench):
    study = ["experiment=temporal", "hydra/launcher=basic", "dataset=sim_everyday", *SMALL, "track=false"]
    one = ["seed=0", "split.fold=0", "direction=forward", "model.context_len=8", "eval=health"]
    assert gazebench(*study, *one, f"{key}=50,90", "hydra.sweep.dir=out")[0] == 0
    jobs = read_sweep(Path("out")).jobs
    assert [job.params for job in jobs] == [{key: "50"}, {key: "90"}]
    tokenizers = [load_tokenizer(f"out/{job.folder}/tokenizer.json") for job in jobs]
    assert [tokenizer.channels[-1].feature.delta_stride_ms for tokenizer in tokenizers] == [50, 90]


def test_a_failing_job_leaves_the_others_and_a_hole(gazebench):
    status, output = gazebench("-m", *QUICK, "min_events=9999,20,30", "hydra.sweep.dir=out")
    assert status == 1
    assert (
        "Failed: sim_everyday to sim_reading, ang_delta, min_events=9999" in output
        and "Lower min_events" in output
    )
    assert pl.read_csv("out/results.csv")["ind/bits"].is_null().to_list() == [True, False, False]
    assert "Lower min_events" in Path("out/report.html").read_text()
    Path("out/report.html").unlink()
    shutil.rmtree("outputs")
    assert gazebench("task=report", "dir=out")[0] == 0
    assert "Lower min_events" in Path("out/report.html").read_text()


def test_a_diverging_model_fails_its_job(gazebench):
    status, output = gazebench("-m", *TINY, "track=false", "trainer.learning_rate=0.004,1000")
    assert status == 1 and "diverged" in output
    assert len(sweep_metrics(".")) == 1


def test_an_unchanged_tracker_has_no_regret_and_a_noisy_one_has(gazebench):
    gazebench(
        "experiment=device_shift",
        "hydra/launcher=basic",
        "dataset=sim_reading",
        "dataset.duration_s=60",
        "variant=unchanged,noise_1deg",
        "seed=0",
        "split.fold=0",
        *QUICK[-2:],
    )
    unchanged, noisy = (one["regret/raw"] for one in sweep_metrics(".").values())
    assert unchanged == 0 and noisy > 0.3


def test_a_changed_source_can_have_itself_unchanged_as_target(gazebench):
    gazebench(
        "dataset=sim_reading",
        "dataset.duration_s=60",
        "dataset.noise_deg=1",
        "target=same",
        "target.noise_deg=0",
        *QUICK[-2:],
        "-m",
    )
    assert next(iter(sweep_metrics(".").values()))["regret/raw"] > 0.3


def test_the_interfaces_study_gives_every_model_the_same_updates(gazebench):
    study = ["experiment=interfaces", "hydra/launcher=basic", "dataset=sim_everyday", *TINY, "track=false"]
    one = ["seed=0", "split.fold=0", "direction=forward", "event_interface=ivt,native"]
    never_a_gain = ["trainer.max_steps=40", "trainer.min_gain_bits=99"]  # which would stop any other study
    assert gazebench(*study, *one, *never_a_gain)[0] == 0
    results = [read_result(path) for path in Path("multirun_sweeps").glob("*/jobs/*")]
    trainings = [facts for result in results for facts in result.provenance["training"].values()]
    assert len(results) == 2 and {(facts["steps"], facts["batch_size"]) for facts in trainings} == {(40, 64)}


def test_a_plug_in_model_and_measure_reach_terminal_report_and_mlflow_and_are_cached(gazebench, trained):
    plugin = ["--config-dir", REPOSITORY / "docs/plugin", "model=gru", "eval=saccades", "model.width=8"]
    study = [*plugin, "experiment=regret", "hydra/launcher=basic", "dataset=sim_everyday", *SMALL]
    study += ["trainer.max_steps=10", "seed=0", "split.fold=0", "direction=forward", "hydra.sweep.dir=out"]
    status, output = gazebench(*study)
    assert status == 0 and "Loss on saccades" in output, output
    assert "Loss on saccades" in Path("out/report.html").read_text()
    runs = [run.data for run in mlflow_runs("outputs/mlflow.db")[1] if run.data.params]
    assert sorted((run.params["model"], run.metrics["saccades/ood_bits"]) for run in runs) == sorted(
        ("gru", bits) for bits in pl.read_csv("out/results.csv")["saccades/ood_bits"]
    )
    count = len(trained)
    single = [*plugin, *SMALL, "trainer.max_steps=10", "track=false", "eval.shortest_ms=1"]
    assert "Loss on saccades" in gazebench(*single)[1] and len(trained) == count > 0


@pytest.mark.slow
def test_a_plug_in_runs_in_a_sweep_and_editing_it_serves_nothing_stale(tmp_path):
    plugin = shutil.copytree(REPOSITORY / "docs/plugin", tmp_path / "my plugin")
    (tmp_path / "data/my_lab").mkdir(parents=True)
    for one in simulated().recordings:
        columns = np.stack([one.time_ms, one.yaw_deg, one.pitch_deg], axis=1)
        np.save(tmp_path / f"data/my_lab/{one.participant}_{one.id[-1]}.npy", columns)
    source = plugin / "my_lab.py"
    source.write_text("from limits import MOST\n" + source.read_text().replace("% self.points", "% MOST"))
    (plugin / "limits.py").write_text("MOST = 8  # at first\n")
    command = ["--config-dir", plugin, "-m", "dataset=my_lab", "tokenizer=compass,event_only", *QUICK[-2:]]
    finish(start(tmp_path, *command, "hydra/launcher=joblib", "hydra.sweep.dir=first"))
    (plugin / "limits.py").write_text("MOST = 2\n")
    assert "1 already finished" in finish(start(tmp_path, *command, "hydra.sweep.dir=second"))
    before, after = (next(iter(sweep_metrics(tmp_path / name).values())) for name in ("first", "second"))
    assert after["source/entropy"] < before["source/entropy"] - 0.5


@pytest.mark.slow
def test_editing_the_model_code_retrains_and_editing_a_measure_does_not(gazebench, tmp_path):
    package = shutil.copytree(REPOSITORY / "gazebench", tmp_path / "copy/gazebench")
    shutil.copytree(REPOSITORY / "conf", package / "conf")
    gazebench(*TINY, "track=false")

    def dry_run_after_editing(file):
        with (package / file).open("a") as source:
            source.write("EDITED = True\n")
        return finish(start(tmp_path, *TINY, "dry_run=true", env={"PYTHONPATH": os.fspath(package.parent)}))

    assert ": finished" in dry_run_after_editing("report/terminal.py")
    assert "to run\n1 jobs, 0 models" in dry_run_after_editing("evaluation/motifs.py")
    assert "to run\n1 jobs, 3 models" in dry_run_after_editing("models/transformer.py")
