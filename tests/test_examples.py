"""The programs in docs/examples run, and do what they say."""

import re
import runpy

import numpy as np
import pytest

import gazebench
from tests.helpers import REPOSITORY


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(REPOSITORY / "docs/examples" / name))


def test_gaze_in_a_video_model_is_fine_tuned_and_saved(example):
    names = example("video_model.py")
    assert names["losses"][-1] < names["losses"][0]
    before, after = (
        gazebench.load_model(source).embed(names["recordings"][0], [5000], "recording")
        for source in ("pretrained", "outputs/tuned")
    )
    assert 0 < np.abs(after - before).mean() < np.abs(before).mean()


def test_the_live_loop_gives_the_offline_tokens_and_forecasts(example, capsys):
    names = example("live_loop.py")
    assert names["ids"] == gazebench.make_tokenizer("recommended").encode(names["recording"]).ids.tolist()
    assert len(re.findall(r"within \d+\.\d degrees", capsys.readouterr().out)) >= 4


def test_the_activity_classifier_beats_chance_in_ten_lines(example):
    assert example("activity_classifier.py")["scores"].mean() > 0.8
    lines = (REPOSITORY / "docs/examples/activity_classifier.py").read_text().splitlines()[1:]
    assert len(list(filter(None, lines))) <= 10


def test_the_reference_page_has_every_public_name():
    page = (REPOSITORY / "docs/api.md").read_text()
    assert [name for name in gazebench.__all__ if f"`{name}(" not in page] == []
