"""Files written by a release must keep opening, whole. Never regenerate them."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

from gazebench import load_model, load_tokenizer
from gazebench.data.recording import make_recording
from gazebench.errors import StoreError
from gazebench.results.folder import read_result
from gazebench.results.sweeps import read_sweep
from tests.helpers import QUICK, REPOSITORY, metrics, mlflow_runs
from tests.test_docs import files  # noqa: F401  (a fixture)

V1, V2 = VERSIONS = [REPOSITORY / "tests/stored" / name for name in ("v1", "v2")]
EXPECTED = {version: json.loads((version / "expected.json").read_bytes()) for version in VERSIONS}
every_version = pytest.mark.parametrize("version", VERSIONS, ids=lambda version: version.name)
STEP = np.arange(120)
RECORDING = make_recording(
    STEP * 33.0, 11 * np.sin(STEP // 5 * 1.7) + STEP % 3 / 7, 8 * np.cos(STEP // 5 * 2.9)
)


@every_version
def test_saved_tokenizers_give_the_same_tokens(version):
    tokenizers = {path.stem: load_tokenizer(path) for path in version.glob("tokenizers/*")}
    ids = {name: tokenizer.encode(RECORDING).ids.tolist() for name, tokenizer in tokenizers.items()}
    assert ids == EXPECTED[version]["ids"]


@every_version
def test_a_saved_model_gives_the_same_losses(version):
    (folder,) = version.glob("sweep/jobs/*")
    assert load_model(folder).score(RECORDING) == approx(EXPECTED[version]["bits"], abs=1e-3)


@every_version
def test_the_score_table_gives_every_stored_metric(version):
    (folder,) = version.glob("sweep/jobs/*")
    stored = {name: value for name, value in metrics(folder).items() if value is not None}
    scores = read_result(folder).scores
    assert stored and {name: scores.value(name) for name in stored} == approx(stored)


@every_version
def test_a_sweep_and_its_result_still_make_a_report(version, gazebench, tmp_path):
    folder = shutil.copytree(version / "sweep", tmp_path / "sweep")
    (job,) = folder.glob("jobs/*")
    assert gazebench("task=report", f"dir={folder}")[0] == gazebench("task=report", f"dir={job}")[0] == 0
    assert pl.read_csv(folder / "results.csv")["regret/raw"].to_list() == approx(
        [EXPECTED[version]["regret"]]
    )
    manifest = job / "result.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"format_version": 99}))
    with pytest.raises(StoreError, match="later gazebench"):
        read_result(job)


def test_a_sweep_of_format_1_goes_to_mlflow_whole_and_its_command_runs_in_its_folder(gazebench):
    (job,) = shutil.copytree(V1 / "sweep", Path("sweep")).glob("jobs/*")
    stored = {path: path.read_bytes() for path in job.iterdir()}
    assert gazebench("task=sync", "dir=.")[0] == 0
    (run,) = [run for run in mlflow_runs("outputs/mlflow.db")[1] if run.data.params]
    assert {name: value for name, value in metrics(job).items() if value is not None}.items() <= (
        run.data.metrics.items()
    )
    assert load_model(f"runs:/{run.info.run_id}").score(RECORDING) == approx(EXPECTED[V1]["bits"], abs=1e-3)

    status, output = gazebench(*shlex.split(read_sweep(Path("sweep")).command)[3:])
    assert status == 0 and "1 of 1 jobs finished" in output, output
    assert not [*Path("sweep").rglob("*.new.*"), *Path("sweep").rglob("*.changed.*")]
    assert {path: path.read_bytes() for path in job.iterdir()} == stored


@pytest.mark.slow
def test_the_commands_of_the_first_releases_docs_still_run(files, gazebench, tmp_path):  # noqa: F811
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    gazebench("-m", *QUICK, "hydra.sweep.dir=multirun_sweeps/NAME")
    for line in (V1 / "commands.txt").read_text().splitlines():
        arguments = [*shlex.split(line, comments=True), "track=false", "trainer.max_steps=10"]
        if "-m" in arguments or "experiment=" in line:  # planned, checked and tokenized, but not trained
            arguments = ["split.fold=0", *arguments, "dry_run=true", "seed=0"]
        status, output = gazebench(*arguments)
        assert status == 0 and "will fail" not in output, f"{line}\n{output}"
