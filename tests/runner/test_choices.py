"""Several sources, folds, fine-tuning, Lightning's settings, plug-ins and searches, as users type them."""

import json
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
import yaml

from gazebench.results.sweeps import read_sweep
from tests.data import writers
from tests.helpers import QUICK, REPOSITORY, metrics, simulated


def config(folder):
    return yaml.safe_load(Path(folder, "config.yaml").read_bytes())


def test_every_source_is_trained_on_with_its_own_settings(gazebench):
    sources = ["dataset=[sim_everyday,sim_reading]", "dataset.sim_reading.participants=7"]
    shared = ["dataset.participants=5", "dataset.duration_s=30", "eval=[order,probes]"]
    status, output = gazebench(*sources, *shared, *QUICK[-2:], "hydra.run.dir=run")
    assert status == 0, output
    people = pl.read_csv("run/recordings.csv").group_by("dataset").agg(pl.n_unique("participant"))
    assert dict(people.rows()) == {"sim_everyday": 5, "sim_reading": 7}
    assert config("run")["eval"]["name"] == "order+probes"
    assert {"order/sensitivity", "probe/motion_ind_f1"} <= metrics("run").keys()


def test_all_folds_test_everyone_once_and_studies_use_them(gazebench):
    assert gazebench(*QUICK, "split.fold=all", "split.folds=3", "hydra.run.dir=out")[0] == 0
    table = pl.concat(pl.read_csv(path) for path in Path("out").glob("jobs/*/recordings.csv"))
    tests = table.filter(split="test")["recording"]
    assert sorted(tests) == sorted(set(table["recording"]))

    def folds(*arguments):
        split = yaml.safe_load(gazebench("experiment=regret", *arguments, "--cfg", "job")[1])["split"]
        return split["fold"], split["folds"]

    assert (folds(), folds("split.fold=0")) == ((0, 5), (0, None))


def test_with_nothing_downloaded_the_activities_study_is_simulated_and_says_so(gazebench):
    small = [setting for setting in QUICK if setting.startswith(("dataset.", "target."))]
    status, output = gazebench(
        "experiment=activities", *small, "tokenizer=ang_delta,event_only", "dry_run=true"
    )
    assert status == 0 and "simulated sim_everyday instead" in output and "will fail" not in output, output
    assert output.count("sim_everyday to sim_reading") == 3  # and the pretrained encoder, once


@pytest.mark.slow
def test_the_commands_run(gazebench):
    for number, recording in enumerate(simulated("sim_reading", 5, rate_hz=30).recordings):
        writers.write_gear(f"data/gear/GEAR2/GazeData/RawGazeData/{number:02}_Reading.csv", recording)
    for number, recording in enumerate(simulated("sim_everyday", 3).recordings):
        writers.write_eyenavgs(f"data/eyenavgs/room/user{number}_room.csv", recording)
    writers.write_errands("data/errands", simulated("sim_everyday", 2, seed=1).recordings)
    shutil.copytree(REPOSITORY / "docs/plugin", "docs/plugin", dirs_exist_ok=True)

    def run(line):
        status, output = gazebench(*shlex.split(line), "trainer.max_steps=10", "track=false")
        assert status == 0, output
        return output

    run("experiment=regret dataset=gear target=eyenavgs split.fold=all seed=0 model=ngram")
    assert len(read_sweep(next(Path("multirun_sweeps").iterdir())).jobs) == 20

    run('"dataset=[gear,errands]" target=eyenavgs hydra.run.dir=both')
    assert set(pl.read_csv("both/recordings.csv")["dataset"]) == {"gear", "errands", "eyenavgs"}

    run("dataset=eyenavgs model=tiny tokenizer=recommended hydra.run.dir=outputs/first")
    run("dataset=gear model.init=outputs/first hydra.run.dir=tuned")
    first, tuned = config("outputs/first"), config("tuned")
    assert tuned["model"]["width"] == first["model"]["width"] and tuned["tokenizer"] == first["tokenizer"]
    status, output = gazebench("dataset=gear", "model.init=outputs/first", "model.width=64")
    assert status == 1 and "model.width=32" in output

    run("dataset=gear model.init=pretrained hydra.run.dir=from_pretrained")
    assert config("from_pretrained")["model"]["init"] == "pretrained"

    run(
        'dataset=gear trainer.precision=bf16-mixed "+trainer.callbacks='
        '[{_target_:pytorch_lightning.callbacks.ModelCheckpoint,dirpath:saved,every_n_train_steps:10}]"'
    )
    assert any(Path("saved").rglob("*.ckpt"))

    run('-m hydra/sweeper=optuna hydra.sweeper.n_trials=2 "trainer.learning_rate=interval(0.001,0.01)"')
    (search,) = Path("multirun_sweeps").glob("search-*")
    assert read_sweep(search).best(search)

    run("--config-dir docs/plugin model=gru eval=full dataset=gear hydra.run.dir=gru")
    assert json.loads(Path("gru/result.json").read_bytes())["about"]["model"] == "gru"
