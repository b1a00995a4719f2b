"""Against real MLflow stores: SQLite files, and a server on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import pytest
from pytest import approx

from gazebench import load_model
from gazebench.errors import StoreError
from gazebench.results.privacy import without_private, without_private_argument
from tests.data.writers import write_tables
from tests.helpers import QUICK, REPOSITORY, SMALL, TINY, finish, metrics, mlflow_runs, simulated, start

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
        "tokenizer.grid": "[24,18]",
        "seed": "0",
    }.items() <= run.data.params.items()
    assert run.data.tags["device"] in ("cpu", "cuda")
    curve = client.get_metric_history(run.info.run_id, "curve/source_validation_bits")
    assert sorted(point.step for point in curve) == [0, 10, 20]
    uploaded = {path.name: path for path in Path("outputs/mlartifacts").rglob("*.*")}
    assert {"config.yaml", "metrics.json", "model.safetensors", "tokenizer.json", "summary.json"} < set(
        uploaded
    )
    assert any(name.endswith(".png") for name in uploaded) and not any("trace" in name for name in uploaded)
    everything = b"".join(path.read_bytes() for path in [Path(STORE), *uploaded.values()])
    assert not any(one.participant.encode() in everything for one in simulated("sim_everyday").recordings)


@pytest.mark.slow
def test_a_filter_gives_all_of_a_sweeps_runs_and_only_those(gazebench):
    def orders(search):
        client, runs = mlflow_runs(STORE)
        found = client.search_runs([runs[0].info.experiment_id], search)
        assert all(run.info.run_name.startswith(f"order={run.data.params['model.order']} ") for run in found)
        return sorted(run.data.params["model.order"] for run in found)

    output = gazebench("-m", *NGRAM, "model.order=1,2", "hydra.sweep.dir=out/my paper")[1]
    views = mlflow_runs(STORE)[0].get_experiment_by_name("gazebench").tags
    view = json.loads(views["mlflow.sharedViewState." + re.search(r"viewStateShareKey=([^&]+)", output)[1]])
    assert {"params.`model.order`", "metrics.`regret/raw`"} <= set(view["selectedColumns"])
    assert (linked := view["searchFilter"]) in output
    gazebench("-m", *NGRAM, "model.order=2,3")
    assert orders(linked) == orders("tags.`in_sweep.my paper` = 'true'") == ["1", "2"]
    gazebench("-m", *NGRAM, "model.order=1,3", "hydra.sweep.dir=out/my paper")
    assert (orders(linked), orders("tags.`in_sweep.my paper` = 'true'")) == (["1", "2"], ["1", "3"])
    client, runs = mlflow_runs(STORE)
    assert len(runs) == 6  # a job that several sweeps share keeps its one run
    for run in runs:
        expected = {"report.html", "results.csv"} if run.data.tags["kind"] == "summary" else {"figures"}
        assert expected <= {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    with pytest.raises(StoreError, match="upload_personal=true"):  # an n-gram model is its training tokens
        load_model(f"runs:/{next(run.info.run_id for run in runs if run.data.params)}")


def test_names_in_paths_and_patterns_reach_nothing_that_is_shared(gazebench):
    recordings = simulated().recordings
    for name in ("Annika", "Bartek"):
        write_tables(f"Solveig/{name}", recordings)
    next(Path("Solveig/Bartek").iterdir()).unlink()
    paths = ["--config-dir", "Solveig", "data_root=Solveig", "dataset.root=Solveig/Annika,Solveig/Bartek"]
    write_tables("Chiara", simulated("sim_everyday").recordings)
    paths += ["target=table", "target.root=Chiara"]
    pattern = "dataset.participant_pattern=(Solveig|.*)"
    sweep = ["-m", "dataset=table", "model=ngram", "min_events=20,9999", "hydra.sweep.dir=Solveig/out"]
    assert "2 of 4 jobs finished" in gazebench(*sweep, *paths, pattern)[1]
    shared = [path for path in Path("Solveig/out").rglob("*.*") if "jobs" not in path.parts]
    shared += [Path(STORE), *Path("outputs/mlartifacts").rglob("*.*")]
    names = ["Annika", "Bartek", "Chiara", "Solveig", *(recording.participant for recording in recordings)]
    assert [(path, name) for path in shared for name in names if name.encode() in path.read_bytes()] == []
    assert not {"scores.parquet", "per_person.csv", "recordings.csv"} & {path.name for path in shared}
    jobs = [run for run in mlflow_runs(STORE)[1] if run.data.params]
    assert sorted(run.info.run_name.partition(" |")[0] for run in jobs) == [
        f"min_events=20 root=value {number}" for number in (1, 2)
    ]


@pytest.mark.parametrize("typed", ["row_filter={subject:Annika}", "row_filter.subject=Annika"])
def test_a_row_filter_may_name_a_person_too(typed):
    assert "Annika" not in without_private_argument(f"dataset.{typed}")
    assert "Annika" not in str(without_private({"dataset": {"row_filter": {"subject": ["Annika"]}}}))
    assert without_private({"row_filter": None}) == {"row_filter": None}


@pytest.mark.slow
def test_a_moved_project_keeps_its_artifacts_and_registered_models(gazebench, monkeypatch, tmp_path):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    gazebench(*TINY, "hydra.run.dir=run")
    client, (run,) = mlflow_runs(STORE)
    client.create_registered_model("gaze")
    client.create_model_version("gaze", f"{run.info.artifact_uri}/model", run.info.run_id)
    monkeypatch.chdir((tmp_path / "here").rename(tmp_path / "there"))
    recording = simulated().recordings[0]
    expected = load_model("run").score(recording)
    for source in (f"runs:/{run.info.run_id}", "models:/gaze/1"):
        assert load_model(source).score(recording) == approx(expected)
    assert not Path("mlflow.db").exists() and "MLFLOW_TRACKING_URI" not in os.environ
    downloaded = mlflow_runs(STORE)[0].download_artifacts(run.info.run_id, "")
    assert load_model(downloaded).score(recording) == approx(expected)
    shutil.rmtree("outputs/mlartifacts")
    finish(start(".", "task=sync", "dir=."))  # this process's MLflow remembers where the artifacts were
    assert any(Path("outputs/mlartifacts").rglob("MLmodel")) and not (tmp_path / "here").exists()


def test_sync_refills_a_deleted_experiment_and_leaves_samples_out(gazebench):
    gazebench(*NGRAM)
    client, (run,) = mlflow_runs(STORE)
    client.delete_experiment(run.info.experiment_id)
    for folder in ("tests/stored", ".venv/samples"):
        shutil.copytree(REPOSITORY / "tests/stored/v1/sweep", folder)
    assert "Mirrored 1 of 1" in gazebench("task=sync", "dir=.")[1]
    (again,) = mlflow_runs(STORE)[1]
    assert again.data.metrics == run.data.metrics and again.info.experiment_id != run.info.experiment_id


def test_an_interrupted_upload_is_completed(gazebench, monkeypatch):
    from mlflow import MlflowClient

    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "log_artifacts", None)
        assert "was not updated" in gazebench(*NGRAM)[1]
    assert mlflow_runs(STORE)[1][0].info.status == "RUNNING"
    gazebench(*NGRAM)
    ((run, history),) = contents(STORE).values()
    assert run["info"]["status"] == "FINISHED" and set(history) == {1}


@pytest.mark.slow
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
def test_four_commands_at_once_all_land_in_a_new_store(tmp_path):
    for process in [start(tmp_path, *NGRAM, f"seed={seed}") for seed in range(4)]:
        assert "not updated" not in finish(process)
    runs = mlflow_runs(tmp_path / STORE)[1]
    assert sorted((run.data.params["seed"], run.info.status) for run in runs) == [
        (str(n), "FINISHED") for n in range(4)
    ]
    assert len(list(tmp_path.glob("outputs/20*/*/metrics.json"))) == 4


@contextmanager
def serving(command, folder, port, **environment):
    process = subprocess.Popen(
        [sys.executable, "-m", *command], cwd=folder, env=os.environ | environment, start_new_session=True
    )
    try:
        for _ in range(240):
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=2):
                break
            assert process.poll() is None
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.slow
def test_task_ui_serves_the_run_that_the_link_names(gazebench):
    port = free_port()
    link = re.search(r"MLflow: (\S+)", gazebench(*NGRAM, f"ui_port={port}")[1])[1]
    with serving(["gazebench", "task=ui", f"ui_port={port}"], ".", port) as uri:
        assert link.startswith(uri)
        run_id = re.search(r"/runs/(\w+)", link)[1]
        with urlopen(f"{uri}/get-artifact?path=metrics.json&run_uuid={run_id}") as answer:
            assert json.load(answer)["ind/bits"] > 0


@pytest.mark.slow
def test_a_model_goes_to_a_server_with_a_password_and_comes_back(gazebench, monkeypatch, tmp_path):
    import mlflow

    port, password = free_port(), "a long enough password"
    (tmp_path / "server").mkdir()
    command = [
        "mlflow",
        "server",
        "--host=127.0.0.1",
        f"--port={port}",
        "--workers=1",
        "--app-name=basic-auth",
    ]
    command += ["--backend-store-uri=sqlite:///server.db", "--artifacts-destination=stored"]
    environment = {
        "MLFLOW_AUTH_ADMIN_PASSWORD": password,
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "for this test",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with serving(command, "server", port, **environment) as uri:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        assert "was not updated" in gazebench(*TINY, "hydra.run.dir=run")[1]
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)
        status, output = gazebench("task=sync", "dir=run")
        assert status == 0 and f"{uri}/#/experiments/" in output and password not in output
        (run,) = mlflow_runs(uri)[1]
        assert run.data.metrics["regret/raw"] == metrics("run")["regret/raw"]
        assert run.info.artifact_uri.startswith("mlflow-artifacts:") and any(Path("server").rglob("MLmodel"))

        recording, local = simulated().recordings[0], load_model("run")
        assert load_model(f"runs:/{run.info.run_id}").score(recording) == approx(local.score(recording))
        mlflow.register_model(f"runs:/{run.info.run_id}/model", "gaze")
        assert load_model("models:/gaze/1").score(recording) == approx(local.score(recording))
        table = {name: getattr(recording, name) for name in ("time_ms", "yaw_deg", "pitch_deg")}
        assert mlflow.pyfunc.load_model("models:/gaze/1").predict(table) == approx(local.embed(table))
