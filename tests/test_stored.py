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

V1 = REPOSITORY / "tests/stored/v1"
EXPECTED = json.loads((V1 / "expected.json").read_bytes())
STEP = np.arange(120)
RECORDING = make_recording(
    STEP * 33.0, 11 * np.sin(STEP // 5 * 1.7) + STEP % 3 / 7, 8 * np.cos(STEP // 5 * 2.9)
)


@pytest.mark.parametrize("name", EXPECTED["ids"])
def test_a_saved_tokenizer_gives_the_same_tokens(name):
    assert (
        load_tokenizer(V1 / f"tokenizers/{name}.json").encode(RECORDING).ids.tolist() == EXPECTED["ids"][name]
    )


def test_a_saved_model_gives_the_same_losses():
    (folder,) = V1.glob("sweep/jobs/*")
    assert load_model(folder).score(RECORDING) == approx(EXPECTED["bits"], abs=1e-3)


def test_a_sweep_and_its_result_still_make_a_report(gazebench, tmp_path):
    folder = shutil.copytree(V1 / "sweep", tmp_path / "sweep")
    (job,) = folder.glob("jobs/*")
    assert gazebench("task=report", f"dir={folder}")[0] == gazebench("task=report", f"dir={job}")[0] == 0
    assert pl.read_csv(folder / "results.csv")["regret/raw"].to_list() == approx([EXPECTED["regret"]])
    manifest = job / "result.json"
    manifest.write_text(manifest.read_text().replace('"format_version": 1', '"format_version": 99'))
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
    assert load_model(f"runs:/{run.info.run_id}").score(RECORDING) == approx(EXPECTED["bits"], abs=1e-3)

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
