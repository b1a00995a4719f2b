"""Kills, full disks and clusters, with real processes."""

import errno
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from pytest import approx

from tests.helpers import QUICK, SMALL, TINY, finish, metrics, mlflow_runs, start, sweep_metrics

SWEEP = [
    "-m",
    *SMALL,
    "model=tiny",
    "trainer.max_steps=40",
    "trainer.patience=null",
    "direction=forward,reverse",
    "seed=0,1",
]
SLURM = ["hydra/launcher=submitit_slurm", "hydra.launcher.timeout_min=5", "hydra.launcher.mem_gb=2"]
TWO_WORKERS = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
slurm = pytest.mark.skipif(
    not os.environ.get("GAZEBENCH_TEST_SLURM"), reason="GAZEBENCH_TEST_SLURM is not set"
)


def models(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("outputs/cache/models/*.safetensors")}


def wait_for(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.005)


def assert_same(found, expected, tolerance=0):
    assert found.keys() == expected.keys()
    for name in expected:
        for metric in ("ind/bits", "ood/bits", "regret/reference_bits", "regret/raw"):
            assert found[name][metric] == approx(expected[name][metric], abs=tolerance)


def assert_a_rerun_recovers(folder, undisturbed, *arguments, tolerance=0):
    finished = models(folder)
    finish(start(folder, *SWEEP, *arguments))
    assert_same(sweep_metrics(folder), undisturbed, tolerance)
    assert finished.items() <= models(folder).items() and len(models(folder)) == 6
    assert [run.info.status for run in mlflow_runs(folder / "outputs/mlflow.db")[1]] == ["FINISHED"] * 5


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    finish(start(folder, *SWEEP, "track=false"))
    return sweep_metrics(folder)


@posix
@pytest.mark.slow
def test_killed_five_times_a_sweep_still_ends_the_same(undisturbed, tmp_path):
    """Each kill comes a seeded time after a seeded number of new files, so it lands in work, not imports."""
    rng = random.Random(0)

    def files():
        return {Path(folder, name) for folder, _, names in os.walk(tmp_path) for name in names}

    for _ in range(5):
        before, finished, wanted = files(), models(tmp_path), rng.randint(1, 60)
        process = start(tmp_path, *SWEEP, start_new_session=True)
        wait_for(lambda before=before, wanted=wanted: len(files() - before) >= wanted, process)
        time.sleep(rng.uniform(0, 0.02))
        process.kill()
        process.communicate()
        assert finished.items() <= models(tmp_path).items()
        if process.returncode != -signal.SIGKILL:  # it finished first, so start over
            assert_same(sweep_metrics(tmp_path), undisturbed)
            for folder in ("outputs/cache/jobs", "multirun_sweeps"):
                shutil.rmtree(tmp_path / folder)
    assert_a_rerun_recovers(tmp_path, undisturbed)


@posix
@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_during_training_saves_no_half_trained_model(stop, undisturbed, tmp_path):
    process = start(
        tmp_path, *SWEEP, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    )
    wait_for(lambda: models(tmp_path), process)
    time.sleep(0.15)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[0] and process.returncode != 0
    assert_a_rerun_recovers(tmp_path, undisturbed)


@pytest.mark.slow
def test_joblib_gives_the_same_numbers(undisturbed, tmp_path):
    assert_a_rerun_recovers(tmp_path, undisturbed, "hydra/launcher=joblib", tolerance=0.01)


@pytest.mark.slow
def test_two_commands_that_want_one_model_train_it_once(tmp_path):
    processes = [start(tmp_path, *TINY, "track=false", f"direction={way}") for way in ("forward", "reverse")]
    outputs = "".join(map(finish, processes))
    assert outputs.count(" 0/20 ") == len(models(tmp_path)) == 3  # how each progress bar starts


@pytest.mark.slow
def test_more_threads_give_the_same_numbers(undisturbed, tmp_path):
    finish(start(tmp_path, *SWEEP, "track=false", env={"OMP_NUM_THREADS": "2"}))
    assert_same(sweep_metrics(tmp_path), undisturbed, 1e-5)


FATAL_QUANTIZER = """
import os, signal
from gazebench.tokenizers.quantizers import Grid

class Fatal(Grid):
    def encode(self, values):
        if self.grid == (3, 3):
            os.kill(os.getpid(), signal.SIGKILL)
        return super().encode(values)
"""


@posix
@pytest.mark.slow
def test_a_job_whose_worker_is_killed_fails_alone(tmp_path):
    (tmp_path / "fatal.py").write_text(FATAL_QUANTIZER)
    sweep = ["-m", *QUICK, "tokenizer.quantizer=fatal.Fatal", "tokenizer.grid=[3,3],[4,4],[5,5],[6,6]"]
    output = finish(start(tmp_path, *sweep, *TWO_WORKERS), status=1)
    assert "3 of 4 jobs finished" in output
    assert re.search(r"Failed: .*grid=\[3,3\].*killed", output)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_killing_the_command_leaves_no_worker(tmp_path):
    def alive():
        states = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
                states += [state] if int(session) == process.pid and state != "Z" else []
        return len(states)

    process = start(
        tmp_path, *SWEEP, "trainer.max_steps=100000", "track=false", *TWO_WORKERS, start_new_session=True
    )
    try:
        wait_for(lambda: any(tmp_path.glob("outputs/cache/locks/*")), process)
        assert alive() >= 3
        process.kill()
        deadline = time.monotonic() + 60
        while alive() and time.monotonic() < deadline:
            time.sleep(0.2)
        assert alive() == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
@pytest.mark.parametrize("killed", ["command", "mirror"])
def test_the_mirrors_process_ends_with_the_command_and_the_command_can_do_without_it(killed, tmp_path):
    def mirrors():
        found = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (path / "cwd").resolve() == tmp_path and b"mirror" in (path / "cmdline").read_bytes():
                    found.append(int(path.name))
        return found

    process = start(tmp_path, *TINY)
    wait_for(lambda: any(tmp_path.glob("outputs/cache/locks/*")), process)
    (mirror,) = mirrors()
    os.kill(process.pid if killed == "command" else mirror, signal.SIGKILL)
    finish(process, status=-signal.SIGKILL if killed == "command" else 0)  # once both have closed the output
    assert not mirrors()
    if killed == "mirror":
        assert [run.info.status for run in mlflow_runs(tmp_path / "outputs/mlflow.db")[1]] == ["FINISHED"]


def queued(folder):
    """The state of each Slurm job that was started from `folder`, by its id."""
    listing = subprocess.check_output(
        ["squeue", "--me", "--all", "--noheader", "--format=%F %T %Z"], text=True
    )
    return dict(line.split()[:2] for line in listing.splitlines() if line.endswith(str(folder)))


@slurm
@pytest.mark.slow
def test_a_job_that_slurm_pre_empts_in_training_is_requeued_and_finishes(tmp_path):
    saving = "{_target_:pytorch_lightning.callbacks.ModelCheckpoint,dirpath:saved,every_n_train_steps:10}"
    training = ["trainer.max_steps=400", "trainer.patience=null", f"+trainer.callbacks=[{saving}]"]
    process = start(tmp_path, "-m", *TINY, *training, "track=false", *SLURM)
    wait_for(lambda: any(tmp_path.glob("saved/**/*.ckpt")), process)
    (job,) = queued(tmp_path)
    for name in ("TERM", "USR2"):  # what a pre-emption sends
        subprocess.run(["scancel", f"--signal={name}", job], check=True)
    wait_for(lambda: queued(tmp_path).get(job) == "PENDING", process)
    subprocess.run(
        ["scontrol", "update", f"JobId={job}", "StartTime=now"], check=True
    )  # or it waits 2 minutes
    assert "1 of 1 jobs finished" in finish(process)
    assert "Requeued job" in "".join(path.read_text() for path in tmp_path.rglob(".submitit/*/*_log.out"))


@slurm
@pytest.mark.slow
def test_slurm_gives_the_same_numbers_even_after_a_cancel(undisturbed, tmp_path):
    process = start(tmp_path, *SWEEP, *SLURM)
    wait_for(lambda: models(tmp_path), process)
    subprocess.run(["scancel", *queued(tmp_path)], check=True)
    assert "Failed:" in finish(process, status=1)
    assert_a_rerun_recovers(tmp_path, undisturbed, *SLURM, tolerance=0.01)


@posix
@pytest.mark.slow
def test_a_full_disk_gives_a_clear_error_and_nothing_that_looks_whole(tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    command = [*QUICK, "hydra.run.dir=run"]
    output = finish(
        start(tmp_path, *command, preexec_fn=limit, env={"PYTHONDONTWRITEBYTECODE": "1"}), status=1
    )
    assert "Cannot write outputs/cache" in output
    assert not [
        path for path in tmp_path.rglob("*") if path.name == "result.json" or path.suffix == ".partial"
    ]
    finish(start(tmp_path, *command))
    assert metrics(tmp_path / "run")["ind/bits"] > 0


@pytest.mark.parametrize("sweep", [[], ["-m", "seed=0,1"]])
def test_a_read_only_folder_gives_a_clear_error(sweep, gazebench, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(Path, "mkdir", refuse)  # permissions do not bind root, which CI may run as
    status, output = gazebench(*QUICK, *sweep)
    assert status == 1 and "Cannot write" in output and "Read-only file system" in output


@posix
@pytest.mark.parametrize("setting", ["tokenizer.grid=[1000000,1000000]", "model.context_len=1000000000"])
@pytest.mark.slow
def test_limits_are_refused_under_a_cap_on_memory_and_time(setting, tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    output = finish(start(tmp_path, setting, preexec_fn=limit), status=1)
    assert "65,536" in output or "2048" in output
