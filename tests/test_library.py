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


FRAMES = [
    pd.DataFrame({name: getattr(recording, name) for name in COLUMNS}) for recording in simulated().recordings
]


def test_one_recording_is_enough_to_fit_a_tokenizer():
    tokenizer = gazebench.make_tokenizer("vq_delta", k=8)
    assert tokenizer.fit(RECORDING) == tokenizer.fit(FRAMES[0]) == tokenizer.fit([RECORDING]) != tokenizer


def test_a_job_on_frames_without_ids_returns_its_model(tmp_path):
    job = {"trainer": {"max_steps": 20}, "cache_dir": tmp_path / "cache"}
    result = gazebench.run(FRAMES, tokenizer="log_polar", model={"name": "tiny", "width": 8}, **job)
    assert result.provenance["device"] == "cpu" and "source_split_by_recording" in result.flags
    sides = pl.read_csv(result.files["recordings.csv"])["split"]
    tested = [frame for frame, side in zip(FRAMES, sides, strict=True) if side == "test"]
    bits = np.concatenate([result.model.score(frame) for frame in tested])
    assert bits.mean() == pytest.approx(result.metrics["ind/bits"])
    result.model.save(tmp_path / "first")
    tuned = gazebench.run(FRAMES, model={"init": tmp_path / "first"}, **job)
    assert (tuned.model.width, tuned.model.tokenizer.name) == (8, "log_polar")
    assert tuned.metrics["ind/bits"] < result.metrics["ind/bits"]


def test_a_job_takes_the_command_lines_names(tmp_path):
    sources, target = [simulated(), simulated("sim_everyday")], simulated(seed=9).recordings
    result = gazebench.run(sources, target, model="ngram", eval={"split": "validation"}, cache_dir=tmp_path)
    assert (result.about["source"], result.about["scored"]) == ("sim_reading+sim_everyday", "validation")
    both = gazebench.run(sources[0], model="ngram", eval=["transfer", "order"], cache_dir=tmp_path)
    assert both.about["eval"] == "transfer+order"
    with pytest.raises(ConfigError, match="seed must be"):
        gazebench.run(FRAMES, seed=-1)
    with pytest.raises(DataError, match="list of recordings, not this DataFrame"):
        gazebench.run(FRAMES[0])
    with pytest.raises(ConfigError, match=r"trainer\.max_step is not.*Did you mean max_steps"):
        gazebench.run(FRAMES, trainer={"max_step": 1})
