"""A run's or a sweep's folder may be the user's own."""

from pathlib import Path

import pytest

from tests.helpers import QUICK

RUN = [*QUICK, "hydra.run.dir=paper"]
SWEEP = ["-m", *QUICK, "model.order=1,2", "hydra.sweep.dir=paper"]


def contents():
    return {path: path.read_bytes() for path in Path("paper").rglob("*") if path.is_file()}


def write(*names):
    for name in names:
        Path("paper", name).parent.mkdir(parents=True, exist_ok=True)
        Path("paper", name).write_text(f"my own {name}")


@pytest.mark.parametrize(("command", "name"), [(RUN, "config.yaml"), (SWEEP, "sweep.json")])
def test_a_name_that_is_needed_and_taken_is_refused_before_any_work(command, name, gazebench):
    write(name)
    mine = contents()
    status, output = gazebench(*command)
    assert status == 1 and name in output
    assert contents() == mine and not Path("outputs").exists()


@pytest.mark.parametrize("command", [RUN, SWEEP])
def test_the_users_files_and_a_finished_result_outlive_a_rerun_that_fails(command, gazebench):
    write("results.csv", "multirun.yaml", "figures/setup.pdf", "figures/trace.png", "tables/mine.tex")
    mine = contents()
    assert gazebench(*command)[0] == 0
    finished = contents()
    assert mine.items() < finished.items()
    assert gazebench(*command, "min_events=9999")[0] == 1
    assert finished.items() <= contents().items()


def test_a_sweep_with_a_hole_outlives_a_rerun_that_does_worse(gazebench):
    sweep = ["-m", *QUICK, "hydra.sweep.dir=paper"]
    assert gazebench(*sweep, "min_events=20,9999")[0] == 1
    with_a_hole = contents()
    assert Path("paper/report.html") in with_a_hole
    assert "keeps its earlier sweep" in gazebench(*sweep, "min_events=9998,9999")[1]
    assert with_a_hole.items() <= contents().items()
