import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gazebench
from gazebench.errors import ConfigError, DataError, StoreError
from tests.helpers import REPOSITORY, simulated

RECORDING = simulated().recordings[0]
COLUMNS = {name: getattr(RECORDING, name) for name in ("time_ms", "yaw_deg", "pitch_deg")}


def test_the_library_imports_no_framework(tmp_path):
    script = """
import sys, gazebench
recordings = gazebench.read("sim_reading", participants=2)
gazebench.make_tokenizer("vq_delta").fit([gazebench.detect_events(one) for one in recordings]).save("t.json")
tokenizer = gazebench.load_tokenizer("t.json")
assert tokenizer.decode(tokenizer.encode(recordings[0]).ids).shape[1] == 2
assert not {"torch", "hydra", "omegaconf", "mlflow", "pytorch_lightning"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "t.json").stat().st_size < 10_000


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, lambda columns: np.c_[*columns.values()]])
def test_arrays_and_frames_are_recordings(form):
    tokenizer = gazebench.make_tokenizer()
    assert tokenizer.encode(form(COLUMNS)).ids.tolist() == tokenizer.encode(RECORDING).ids.tolist()


def test_frame_times_on_the_devices_clock_never_see_the_future():
    tokens = gazebench.make_tokenizer().encode(COLUMNS | {"time_ms": RECORDING.time_ms + 5000})
    with pytest.raises(ConfigError, match="5000 ms on the device's clock"):
        tokens.count_known([6000])
    assert tokens.count_known(6000, "device") == tokens.count_known(1000, "recording") < 10


def test_wrong_units_and_names_are_refused():
    with pytest.raises(DataError, match="another unit"):
        gazebench.detect_events(COLUMNS | {"time_ms": RECORDING.time_ms / 1000})
    with pytest.raises(DataError, match="A recording is a frame"):
        gazebench.detect_events("walk.csv")
    with pytest.raises(ConfigError, match="needs tick events"):
        gazebench.make_tokenizer("recommended").encode(gazebench.detect_events(RECORDING))
    with pytest.raises(ConfigError, match="Did you mean grid"):
        gazebench.make_tokenizer(gird=(12, 9))


def test_a_plug_in_can_be_checked_saved_and_loaded(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(REPOSITORY / "docs/plugin")
    tokenizer = gazebench.make_tokenizer(REPOSITORY / "docs/plugin/tokenizer/compass.yaml", points=4)
    gazebench.check_tokenizer(tokenizer)
    tokenizer.save(tmp_path / "compass.json")
    assert gazebench.load_tokenizer(tmp_path / "compass.json") == tokenizer


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-20], "does not open as a tokenizer"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 99'), "needs a later gazebench"),
        (lambda text: text.replace("gazebench.tokenizers.fitted.KMeans", "this.Zen"), "this.Zen is unknown"),
        (lambda text: text.replace('"k": 4', '"k": 3'), "centres"),
        (lambda text: json.dumps([]), "does not open as a tokenizer"),
    ],
)
def test_a_bad_tokenizer_file_is_named_and_runs_no_code(edit, message, tmp_path):
    path = tmp_path / "saved.json"
    gazebench.make_tokenizer("vq_delta", k=4).fit([RECORDING]).save(path)
    path.write_text(edit(path.read_text()))
    with pytest.raises(StoreError, match=rf"saved\.json.*{message}|saved\.json {message}"):
        gazebench.load_tokenizer(path)
    assert "this" not in sys.modules
