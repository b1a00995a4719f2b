"""Files written by a release must keep opening, whole. Never regenerate them."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from pytest import approx

from gazebench import load_model, load_tokenizer
from gazebench.data.recording import make_recording
from gazebench.errors import StoreError
from gazebench.results.folder import read_result
from tests.helpers import REPOSITORY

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
