"""Run every page's commands and examples in order, on generated files in each dataset's layout."""

import re
import shlex
import shutil
import sys
from importlib import import_module
from unittest.mock import Mock

import numpy as np
import pytest

from benchmarks import pages
from benchmarks.pages import PAGES
from gazebench.data.geometry import angles_to_ray
from tests.data import writers
from tests.helpers import QUICK, REPOSITORY, simulated

EXAMPLE = re.compile(
    r"^```python\n(?P<python>.*?)^```"
    r'|^ *(?:python -m gazebench|make run ARGS=")(?P<command>(?:[^\n\\]|\\\n)*)',
    re.MULTILINE | re.DOTALL,
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("docs")
    recordings = simulated("sim_reading", 5, rate_hz=30).recordings
    writers.write_egtea(root / "data/egtea", recordings)
    videos = [path.stem for path in (root / "data/egtea/gaze_data").iterdir()]
    writers.save(
        root / "data/egtea/action_annotation/raw_annotations/action_labels.csv",
        "# Clip ID; Clip Prefix; Video Session\n"
        + "".join(f"1; clip; {video}; 0; 9000; Cut bread; Cut; bread\n" for video in videos),
    )
    writers.write_nymeria(root / "data/nymeria", simulated("sim_everyday").recordings)
    writers.write_errands(root / "data/errands", recordings)
    writers.write_desktop(root / "data/desktop", simulated("sim_everyday", 18, 21, rate_hz=30).recordings)
    writers.write_tables(root / "my_study", recordings)
    (root / "data/my_lab").mkdir()
    for n, one in enumerate(recordings):
        task = ("Reading", "Search")[n % 2]
        writers.write_gear(root / f"data/gear/GEAR2/GazeData/RawGazeData/{n // 2:02}_{task}.csv", one)
        writers.write_eyenavgs(root / f"data/eyenavgs/room/user{n}_room.csv", one)
        np.save(root / f"data/my_lab/p{n}_1.npy", np.c_[one.time_ms, one.yaw_deg, one.pitch_deg])
        writers.write_table(root / f"my_tasks/p{n // 2}_{('read', 'walk')[n % 2]}.csv", one)
    one = recordings[0]
    writers.write_pupil_cloud(root / "my_export/walk/gaze.csv", one)
    ray = dict(zip("xyz", np.nan_to_num(angles_to_ray(one.yaw_deg, one.pitch_deg)).T, strict=True))
    vive = {f"gaze_direct_{eye}.{axis}": ray[axis] for eye in "LR" for axis in ray}
    writers.write_columns(
        root / "vive_logs/a.csv", {"time(100ns)": (one.time_ms * 1e4).astype(int)} | vive, ";"
    )
    varjo = {"raw_timestamp": (one.time_ms * 1e6).astype(int), "status": 2 * one.valid}
    writers.write_columns(
        root / "varjo_logs/a.csv", varjo | {f"gaze_forward_{axis}": ray[axis] for axis in ray}
    )
    writers.write_unity(root / "unity_logs/a.csv", recordings[0])
    shutil.copytree(REPOSITORY / "docs/plugin", root / "docs/plugin")
    return root


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [one for one in PAGES if EXAMPLE.search(one.read_text())], ids=lambda one: one.name
)
def test_the_examples_run(page, files, gazebench, tmp_path):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    gazebench("-m", *QUICK, "hydra.sweep.dir=multirun_sweeps/NAME")
    names = {}
    for example in EXAMPLE.finditer(page.read_text()):
        if example["python"]:
            exec(example["python"], names)
            continue
        line = example["command"].replace("\\\n", " ")
        arguments = shlex.split(line.removesuffix('"') if "make run" in example[0] else line, comments=True)
        # A sweep's jobs are planned, checked and tokenized, but not trained.
        is_sweep = "-m" in arguments or "experiment=" in line
        status, output = gazebench(
            *arguments, "track=false", *(["dry_run=true", "seed=0"] if is_sweep else ["trainer.max_steps=10"])
        )
        assert status == 0 and "will fail" not in output, f"{line}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda one: one.name)
def test_links_lead_to_files_and_headings(page):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                link
            )


def test_each_table_of_figures_has_one_benchmark_that_writes_it():
    marked = [name for page in PAGES for name in re.findall(r"<!-- (\S+) -->\n\|", page.read_text())]
    code = "".join(path.read_text() for path in (REPOSITORY / "benchmarks").glob("*.py"))
    assert sorted(marked) == sorted(re.findall(r'write(?:_table)?\(\s*"([\w-]+)"', code))


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.stem for path in (REPOSITORY / "benchmarks").glob("[a-z]*.py")))
def test_a_benchmark_imports(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymovements", Mock())  # only `make bench` installs it
    import_module(f"benchmarks.{name}")


def test_a_table_is_rewritten_in_place(tmp_path, monkeypatch):
    (page := tmp_path / "page.md").write_text("Before.\n\n<!-- ours -->\n| old |\n\n| other |\n")
    monkeypatch.setattr(pages, "PAGES", [page])
    pages.write_table("ours", ["", "B"], [["a", "1"], ["b", ""]])
    assert (
        page.read_text()
        == "Before.\n\n<!-- ours -->\n|  | B |\n| --- | --- |\n| a | 1 |\n| b |  |\n\n| other |\n"
    )
    assert pages.read_table("ours") == {"a": {"": "a", "B": "1"}, "b": {"": "b", "B": ""}}
