"""Against real MLflow stores: SQLite files, and a server on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.helpers import QUICK, SMALL, TINY, finish, metrics, mlflow_runs, simulated, start

STORE = "outputs/mlflow.db"
NGRAM = [*SMALL, "model=ngram"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def contents(uri):
    client, runs = mlflow_runs(uri)
    return {
        run.info.run_id: (
            run.to_dictionary(),
            [len(client.get_metric_history(run.info.run_id, name)) for name in sorted(run.data.metrics)],
        )
        for run in runs
    }


def test_a_run_lands_with_its_parameters_metrics_curves_and_artifacts(gazebench):
    excluded = simulated("sim_everyday").recordings[0]
    for _ in range(2):
        gazebench(*TINY, "hydra.run.dir=run", f"dataset.exclude=[{excluded.id}]")
    client, (run,) = mlflow_runs(STORE)
    assert (run.info.status, run.info.run_name) == (
        "FINISHED",
        "sim_everyday to sim_reading, ang_delta, seed 0 (simulated)",
    )
    assert {name: value for name, value in run.data.metrics.items() if not name.startswith("curve/")} == {
        name: value for name, value in metrics("run").items() if value is not None
    }
    assert {
        "tokenizer": "ang_delta",
        "tokenizer.grid": "[24, 18]",
        "seed": "0",
    }.items() <= run.data.params.items()
    curve = client.get_metric_history(run.info.run_id, "curve/source_validation_bits")
    assert sorted(point.step for point in curve) == [0, 10, 20]
    uploaded = {path.name: path for path in Path("outputs/mlartifacts").rglob("*.*")}
    assert {"config.yaml", "metrics.json", "model.safetensors", "tokenizer.json", "summary.json"} < set(
        uploaded
    )
    assert any(name.endswith(".png") for name in uploaded) and not any("trace" in name for name in uploaded)
    everything = b"".join(path.read_bytes() for path in [Path(STORE), *uploaded.values()])
    assert not any(one.participant.encode() in everything for one in simulated("sim_everyday").recordings)


def test_a_sweeps_runs_share_a_tag_and_a_reused_job_keeps_its_run(gazebench):
    gazebench("-m", *NGRAM, "model.order=1,2")
    gazebench("-m", *NGRAM, "model.order=2,3")
    client, runs = mlflow_runs(STORE)
    summaries = [run for run in runs if run.data.tags["kind"] == "summary"]
    assert (len(runs), len(summaries)) == (5, 2)
    orders = []
    for summary in summaries:
        assert {"report.html", "results.csv"} <= {
            one.path for one in client.list_artifacts(summary.info.run_id)
        }
        members = [run for run in runs if f"in_sweep.{summary.data.tags['sweep']}" in run.data.tags]
        orders.append(sorted(run.data.params["model.order"] for run in members if run.data.params))
    assert sorted(orders) == [["1", "2"], ["2", "3"]]


def test_an_interrupted_upload_is_completed(gazebench, monkeypatch):
    from mlflow import MlflowClient

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifacts", None)
        assert "was not updated" in gazebench(*NGRAM)[1]
    assert mlflow_runs(STORE)[1][0].info.status == "RUNNING"
    gazebench(*NGRAM)
    ((run, history),) = contents(STORE).values()
    assert run["info"]["status"] == "FINISHED" and set(history) == {1}


def test_with_the_server_down_the_files_are_kept_and_sync_fills_the_store_once(gazebench, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@127.0.0.1:{free_port()}")
    status, output = gazebench("-m", *NGRAM, "seed=0,1", "hydra.sweep.dir=out/sweep")
    assert status == 0 and "task=sync dir=out/sweep" in output
    assert "hunter2" not in output
    assert not any(b"hunter2" in path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert gazebench("task=sync", "dir=out")[0] == 1
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    gazebench(*QUICK, "seed=7", "hydra.run.dir=out/single")
    assert gazebench("task=sync", "dir=.")[0] == 0
    first = contents(STORE)
    assert gazebench("task=sync", "dir=out")[0] == 0
    assert len(first) == 4 and contents(STORE) == first


@pytest.mark.slow
def test_eight_commands_at_once_all_land_in_a_new_store(tmp_path):
    for process in [start(tmp_path, *NGRAM, f"seed={seed}") for seed in range(8)]:
        assert "not updated" not in finish(process)
    runs = mlflow_runs(tmp_path / STORE)[1]
    assert sorted((run.data.params["seed"], run.info.status) for run in runs) == [
        (str(n), "FINISHED") for n in range(8)
    ]
    assert len(list(tmp_path.glob("outputs/20*/*/metrics.json"))) == 8


@contextmanager
def server(folder):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    command += ["--backend-store-uri", "sqlite:///server.db"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True)
    try:
        for _ in range(240):
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=2):
                break
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.slow
def test_a_run_lands_on_a_real_server(tmp_path):
    with server(tmp_path) as uri:
        finish(start(tmp_path, *NGRAM, f"tracking_uri={uri}", "hydra.run.dir=run"))
        client, (run,) = mlflow_runs(uri)
        assert run.data.metrics["regret/raw"] == metrics(tmp_path / "run")["regret/raw"]
        assert "metrics.json" in {one.path for one in client.list_artifacts(run.info.run_id)}
