import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from gazebench.data.recording import make_recording
from gazebench.evaluation.faults import judge, worst_first
from gazebench.results.folder import read_result
from tests.data.common import load
from tests.data.writers import write_tables
from tests.evaluation.planted import REASONS, planted, with_fault
from tests.helpers import simulated

VISIBLE = {fault for fault, reason in REASONS.items() if reason}


@pytest.fixture(scope="module")
def healthy():
    return simulated(participants=25, duration_s=20).recordings


def named(recordings):
    verdicts = zip(recordings, judge(recordings), strict=True)
    return {recording.id: verdict.reasons[0] for recording, verdict in verdicts if verdict.reasons}


def assert_planted_faults_are_named_and_first(recordings):
    found = named(recordings)
    assert set(found) == VISIBLE
    assert all(reason.startswith(REASONS[fault]) for fault, reason in found.items())
    assert {recordings[index].id for index in worst_first(judge(recordings))[:6]} == VISIBLE


def test_planted_faults_are_named(healthy):
    assert len(healthy) == 50 and not named(healthy)
    assert_planted_faults_are_named_and_first(planted(healthy))


@pytest.mark.parametrize("fault", ["lost", "noisy", "frozen", "offset"])
def test_implausible_gaze_is_named_with_no_rest_to_compare(healthy, fault):
    assert named([with_fault(healthy[0], fault)])[fault].startswith(REASONS[fault])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda time, yaw, pitch: (time[:60], yaw[:60], pitch[:60]), "very short"),
        (lambda time, yaw, pitch: (time, yaw / 10, (pitch + 17) / 10 - 17), "hardly moves"),
        (lambda time, yaw, pitch: (time, yaw + np.linspace(-80, 80, len(yaw)), pitch), "too wide"),
        (lambda time, yaw, pitch: (time, yaw + 30 * (np.arange(len(yaw)) % 15 == 0), pitch), "spikes"),
        (lambda time, yaw, pitch: (time, np.where(time % 1000 < 400, np.nan, yaw), pitch), "often lost"),
        (lambda *columns: [values[columns[0] % 5000 < 700] for values in columns], "mostly lost"),
        (lambda time, yaw, pitch: (time, np.where(time > 0, np.nan, yaw), pitch), "mostly lost"),
    ],
)
def test_other_faults(healthy, change, reason):
    first, *rest = healthy
    faulty = make_recording(*change(first.time_ms, first.yaw_deg, first.pitch_deg), id="faulty")
    assert {id: text.partition(":")[0] for id, text in named([faulty, *rest]).items()} == {"faulty": reason}


def test_a_second_tracker_is_no_fault(healthy):
    halved = [make_recording(r.time_ms[::2], r.yaw_deg[::2], r.pitch_deg[::2]) for r in healthy[:15]]
    assert not named([*halved, *healthy[15:]])


def test_the_health_check_points_at_the_faults(healthy, gazebench):
    recordings = planted(healthy[:20])
    recordings[-1] = replace(recordings[-1], id="<b>x")
    write_tables("study", recordings)
    status, output = gazebench(
        "dataset=table", "dataset.root=study", "eval=health", "track=false", "hydra.run.dir=run"
    )
    assert status == 0 and "Caution: 6 of 20 recordings of table look faulty" in output
    assert "frozen: frozen: gaze does not move" in output and "health.html" in output
    assert max(map(output.index, VISIBLE)) < output.index("yaw_flipped")
    result = read_result(Path("run"))
    assert not any(id in " ".join(result.flags.values()) for id in ["stretched", "pitch_flipped"])
    assert result.json("trace.json")["source"]["recording"] in VISIBLE
    assert set(pl.read_csv("run/recordings.csv").drop_nulls("fault")["recording"]) == VISIBLE
    page = Path("run/health.html").read_text(encoding="utf-8")
    rows = re.findall("<h3>(.*)</h3>", page)
    assert len(rows) == 20 and set(rows[:6]) == VISIBLE and "&lt;b&gt;x" in rows


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["gear", "egtea", "errands"])
def test_few_published_recordings_are_named(real_data, name):
    recordings = load(name, real_data / name).recordings
    assert len(named(recordings)) < 0.05 * len(recordings)
    if name == "gear":
        assert_planted_faults_are_named_and_first(planted(recordings[:50]))
