"""Small inputs that several test modules share."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from gazebench.data.dataset import Corpus, Dataset
from gazebench.data.recording import make_recording
from gazebench.events import Tick
from gazebench.settings import preset
from gazebench.tokenizers import Sequences

REPOSITORY = Path(__file__).parent.parent
TOKENIZERS = sorted(path.stem for path in (REPOSITORY / "conf/tokenizer").glob("*.yaml"))
SMALL = [
    "target=sim_reading",
    *(f"{role}.{one}" for role in ("dataset", "target") for one in ("participants=6", "duration_s=40")),
]
QUICK = [*SMALL, "model=ngram", "track=false"]
TINY = [*SMALL, "model=tiny", "trainer.max_steps=20"]


@cache
def simulated(name="sim_reading", participants=6, duration_s=40, **settings):
    config = preset("dataset", name) | {"participants": participants, "duration_s": duration_s} | settings
    return Dataset.from_config(config).load()


def corpus_of(paths_deg, interval_ms=50, name="made"):
    """One person for each (n, 2) path."""
    recordings = [
        make_recording(np.arange(len(path)) * interval_ms, *path.T, id=f"r{n:02}", participant=f"{name}{n}")
        for n, path in enumerate(paths_deg)
    ]
    return Corpus(name, recordings, {})


def events_at(time_ms, yaw_deg, pitch_deg=None):
    """One event for each sample."""
    pitch_deg = np.zeros(len(time_ms)) if pitch_deg is None else pitch_deg
    return Tick(period_ms=1).detect(make_recording(time_ms, yaw_deg, pitch_deg))


def sequences(*lists):
    values = np.concatenate(lists).astype(np.int32)
    return Sequences(values, np.array([len(one) for one in lists]), np.arange(len(lists)))


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_bytes())


def start(folder, *arguments, env=None, **options):
    """The command line in a process of its own."""
    clean = {
        name: value
        for name, value in os.environ.items()
        if name not in ("GAZEBENCH_DATA", "MLFLOW_TRACKING_URI")
    }
    return subprocess.Popen(
        [sys.executable, "-m", "gazebench", *map(str, arguments)],
        cwd=folder,
        env=clean | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def finish(process, status=0):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def sweep_metrics(folder):
    """Each finished job's metrics by name, for the one sweep under `folder`."""
    (plan,) = Path(folder).rglob("sweep.json")
    jobs = json.loads(plan.read_bytes())["jobs"]
    return {
        job["name"]: metrics(plan.parent / job["folder"])
        for job in jobs
        if (plan.parent / job["folder"] / "result.json").exists()
    }


def mlflow_runs(uri):
    from mlflow import MlflowClient

    client = MlflowClient(uri if "://" in str(uri) else f"sqlite:///{Path(uri).absolute()}")
    return client, client.search_runs([client.get_experiment_by_name("gazebench").experiment_id])
