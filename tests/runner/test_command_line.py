import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

from gazebench import load_tokenizer
from tests.data.writers import write_aea, write_ritw, write_table, write_tables
from tests.helpers import QUICK, REPOSITORY, SMALL, metrics, simulated

HERE = ["hydra.run.dir=run", "track=false"]


def config():
    return yaml.safe_load(Path("run/config.yaml").read_bytes())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tokenizer.delta_stride=40", "Did you mean delta_stride_ms"),
        ("sede=1", "Did you mean seed"),
        ("+tokenizer.colour=red", "tokenizer.colour is not a setting"),
        ("tokenizer=ang_detla", "Did you mean ang_delta"),
        ("target=nymeira", "Did you mean nymeria"),
        ("tokenizer.delta_stride_ms=-1", "tokenizer.delta_stride_ms: Input should be greater than 0"),
        ("tokenizer.delta_stride_ms=nan", "finite"),
        ("tokenizer.grid=[0,9]", "tokenizer.grid"),
        ("tokenizer.grid=[100000,100000]", "over the limit of 65,536"),
        ("model.context_len=1000000", "less than or equal to 2048"),
        ("model.heads=5", "multiple of heads"),
        ("trainer.max_steps=0", "trainer.max_steps"),
        ("seed=-1", "seed"),
        ("task=train", "task"),
        ("task=report", "need dir="),
        ("tokenizer.quantizer=log_polar", "tokenizer/quantizer=log_polar"),
        ("tokenizer/quantizer=kmeans tokenizer.grid=[12,9]", "has no setting 'grid'"),
        ("tokenizer=anchor_ang tokenizer.delta_stride_ms=40", "has no setting 'delta_stride_ms'"),
        ("tokenizer=continuous model=ngram", "counts tokens"),
        ("tokenizer=continuous tokenizer.event_type=true", "continuous values have no index"),
        ("tokenizer=vq_delta tokenizer.codebook=poled", "source, pooled or a dataset"),
        ("target=none direction=reverse", "needs a target"),
        ("target_event_interface.threshold_deg_s=30", "needs a choice of target_event_interface="),
        ("dataset=none", "cannot be the source"),
        ("seed=0,1", "add -m"),
        ("-m seed=interval(0,1)", "list the values"),
        ("-m track=true,false", "cannot be swept"),
        ("target=[gear,egtea]", "target takes one choice"),
        ("tokenizer/quantizer=[grid,kmeans]", "takes one choice"),
        ("dataset=[sim_everyday,sim_reading] target=gear direction=reverse", "has several"),
        ("dataset=[sim_everyday,sim_reading] source_weights=[1]", "each of the 2"),
        ("experiment=sensitivity variant=stride_120 tokenizer.delta_stride_ms=40,80", "sets tokenizer.delta"),
        ("experiment=sensitivity variant=stride_120 tokenizer.delta_stride_ms=40", "sets tokenizer.delta"),
        ("egtea", "not a setting"),
        ("-m seed=0,1 model.layers=2,0", "model.layers"),
        ("-m seed=range(1000) split.seed=range(1000)", "limit of 100,000 jobs"),
        ("tracking_uri=mlruns", "no longer takes a folder"),
        ("dataset=aea", "aria_dataset_downloader"),
        ("target=ritw", "target=ritw was not found"),
        ("experiment=regret dataset=sim_reading target=sim_everyday,gear", "target=gear was not found"),
    ],
)
def test_bad_settings_are_refused_before_any_work(arguments, message, gazebench):
    status, output = gazebench(*arguments.split())
    assert status == 1 and message in output, output
    assert not list(Path().iterdir())


def test_credentials_are_refused_without_being_repeated(gazebench):
    status, output = gazebench("tracking_uri=http://ann:hunter2@127.0.0.1:1")
    assert status == 1 and "MLFLOW_TRACKING_PASSWORD" in output and "hunter2" not in output


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"numpy", "torch", "mlflow"}),
        (["dataset=aea"], {"torch", "mlflow", "matplotlib", "scipy"}),
        (["eval=health", *SMALL, "track=false"], {"torch", "mlflow", "sklearn"}),
    ],
)
@pytest.mark.slow
def test_quick_commands_leave_heavy_libraries_alone(arguments, absent, tmp_path):
    script = (
        "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules));"
        "runpy.run_module('gazebench', run_name='__main__')"
    )
    output = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    modules = set(output.stdout.splitlines()[-1].split())
    assert "hydra" in modules and not modules & absent
    assert "Traceback" not in output.stderr


def test_a_run_prints_a_table_and_leaves_its_files(gazebench):
    status, output = gazebench(*QUICK, "hydra.run.dir=run")
    assert status == 0
    assert all(text in output for text in ("Regret", "(simulated)", "participant", "Files: run"))
    assert f"{metrics('run')['ood/bits']:.3f}" in output
    files = {path.name for path in Path("run").iterdir()}
    assert {"config.yaml", "losses.parquet", "tokenizer.json", "model.safetensors", "recordings.csv"} < files
    assert any(Path("run/figures").glob("*.png"))
    assert json.loads(Path("run/result.json").read_bytes())["provenance"]["data"].keys() == {
        "source",
        "target",
    }


def test_aea_runs_with_and_without_ritw_beside_it(gazebench):
    write_aea("data/aea", simulated("sim_everyday").recordings)
    status, output = gazebench("tokenizer=ang_delta", "dataset=aea", "model=ngram", *HERE)
    assert status == 0 and "stays in domain" in output and "Reading-in-the-Wild" in output
    assert "ood/bits" not in metrics("run") and "(simulated)" not in output
    write_ritw("data/ritw", simulated("sim_reading").recordings)
    assert gazebench("tokenizer=ang_delta", "dataset=aea", "model=ngram", *HERE)[0] == 0
    assert metrics("run")["regret/raw"] > 0


def test_the_targets_interface_follows_the_sources_unless_given(gazebench):
    gazebench(*SMALL, *HERE, "eval=health", "event_interface.threshold_deg_s=55")
    assert config()["target_event_interface"]["threshold_deg_s"] == 55
    gazebench(
        *SMALL,
        *HERE,
        "eval=health",
        "event_interface=native",
        "target_event_interface=ivt",
        "direction=reverse",
    )
    assert [config()[key]["name"] for key in ("dataset", "event_interface", "target_event_interface")] == [
        "sim_reading",
        "ivt",
        "native",
    ]
    gazebench(*SMALL, *HERE, "eval=health", "tokenizer=recommended", "event_interface.period_ms=50")
    assert (config()["event_interface"]["name"], config()["event_interface"]["period_ms"]) == ("tick", 50)


def test_cfg_shows_the_settings_that_would_run(gazebench):
    status, output = gazebench("tokenizer=recommended", "--cfg", "job")
    assert status == 0 and yaml.safe_load(output)["target_event_interface"]["name"] == "tick"


def test_one_part_of_a_tokenizer_can_change(gazebench):
    swap = ["tokenizer/quantizer=kmeans", "tokenizer.k=10", "tokenizer.event_type=false"]
    assert gazebench(*SMALL, *HERE, "task=tokenize", *swap)[0] == 0
    (channel,) = load_tokenizer("run/tokenizer.json").channels
    assert (channel.feature.delta_stride_ms, len(channel.quantizer.centres), channel.size) == (80, 10, 11)


def test_tokenize_takes_one_recording_and_awkward_names(gazebench):
    recording = simulated().recordings[0]
    path = Path("étude (1), [a]/[bold]=prise é.csv")
    write_table(path, recording)
    path.write_text(path.read_text().replace("time_ms", "time(ms)", 1))
    arguments = [
        "dataset=table",
        f"dataset.root={path.parent}",
        "dataset.time_column=time(ms)",
        "task=tokenize",
    ]
    status, output = gazebench(*arguments, *HERE)
    assert status == 0 and path.stem in output, output
    table = pl.read_parquet("run/tokens.parquet")
    assert " ".join(table.columns) == (
        "recording participant split sequence time_ms known_at_ms event yaw pitch token "
        "start_ms end_ms device_time_ns frame"
    )
    assert table["token"].to_list() == load_tokenizer("run/tokenizer.json").encode(recording).ids.tolist()
    assert len(table) == metrics("run")["source/tokens"]
    assert np.allclose(table["device_time_ns"], table["time_ms"] * 1e6, atol=1)
    assert (table["known_at_ms"] > table["end_ms"]).all()


def test_a_name_that_a_spreadsheet_would_run_stays_text(gazebench):
    write_table("study/=cmd.csv", simulated().recordings[0])
    gazebench("dataset=table", "dataset.root=study", "eval=health", *HERE)
    assert pl.read_csv("run/recordings.csv")["recording"].to_list() == ["'=cmd"]


def test_a_small_study_is_resampled_and_scored_per_person(gazebench):
    recordings = simulated("sim_reading", 4, recordings_per_participant=3).recordings
    write_tables("study", recordings)
    target = ["target=table", "target.root=study", "target.resample_hz=10", "target.split=all"]
    status, output = gazebench("dataset.participants=6", "model=ngram", *target, *HERE)
    assert status == 0 and all(one.participant in output for one in recordings)
    found = metrics("run")
    assert (found["target/recordings"], found["target/rate_hz"], found["regret/raw"]) == (12, 10, None)


def test_moving_the_data_changes_nothing_and_editing_it_does(gazebench):
    def key(root):
        gazebench("dataset=table", f"dataset.root={root}", "model=ngram", *HERE)
        return json.loads(Path("run/result.json").read_bytes())["key"]

    recordings = simulated().recordings
    first = key(write_tables("here", recordings))
    assert key(Path("here").rename("there")) == first
    write_table(f"there/{recordings[0].id}.csv", recordings[0].until(20_000))
    assert key("there") != first


STUDIES = sorted(path.stem for path in (REPOSITORY / "conf/experiment").glob("*.yaml"))


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_plans_jobs_for_any_pair_with_a_plug_in_model_and_measure(name, gazebench):
    pair = ["dataset=sim_everyday", *SMALL[1:3]] + ([] if name == "device_shift" else [SMALL[0], *SMALL[3:]])
    plugin = ["--config-dir", REPOSITORY / "docs/plugin", "model=gru", "eval=saccades"]
    study = [f"experiment={name}", *pair, "seed=0", "split.fold=0", "direction=forward"]
    status, output = gazebench(*study, "--cfg", "job")
    assert status == 0, output
    few = ["tokenizer=ang_delta,continuous"] * (name in ("activities", "leaderboard", "probes", "transfer"))
    status, output = gazebench(*study, *few, *plugin, "dry_run=true")
    assert status == 0 and "to run" in output and "will fail" not in output, output
    assert not Path("multirun_sweeps").exists()


def test_a_study_keeps_its_settings_for_a_swapped_part_that_takes_them(gazebench):
    def model(name):
        return yaml.safe_load(gazebench("experiment=interfaces", f"model={name}", "--cfg", "job")[1])["model"]

    assert model("tiny")["context_len"] == 8 and "context_len" not in model("ngram")
