"""A wheel, and an install from a git URL, each run the default job from an empty folder."""

import site
import subprocess
import sys
import venv

import pytest

from tests.helpers import REPOSITORY, metrics

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="needs a git checkout"),
]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_default_job(source, tmp_path):
    requirement = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        run("git", "clone", REPOSITORY, tmp_path / "clone")
        run(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone")
        (requirement,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    # Borrow the dependencies. A plain path entry leaves out the editable install of this checkout.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    empty = tmp_path / "empty"
    empty.mkdir()
    assert str(packages) in run(
        python, "-c", "import gazebench.conf as conf; print(conf.__file__)", cwd=empty
    )
    assert "not updated" not in run(python, "-m", "gazebench", cwd=empty)
    (result,) = empty.glob("outputs/20*/*")
    assert metrics(result)["regret/raw"] > 0
    run(python, "-m", "gazebench", "-m", "model=ngram", "model.order=1,2", "track=false", cwd=empty)
    assert list(empty.glob("multirun_sweeps/*/report.html"))
