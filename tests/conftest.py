import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # test processes run side by side
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it, and tests send it

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings. Mark tests that use it `real_data`."""
    if not os.environ.get("GAZEBENCH_DATA"):
        pytest.skip("GAZEBENCH_DATA does not point at real recordings")
    return Path(os.environ["GAZEBENCH_DATA"]).resolve()


@pytest.fixture
def gazebench(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, from an empty folder. Returns its status and output."""
    from gazebench.runner import spec
    from gazebench.runner.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PYTHONPATH", os.environ.get("PYTHONPATH", ""))  # --config-dir adds to both
    for name in ("GAZEBENCH_DATA", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        spec._corpora.clear()
        status = main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run
