import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from gazebench.report import page as page_module
from gazebench.report import write_report
from gazebench.report.drawing import Mark, Panel, chart, wrapped
from gazebench.report.jobs import load_jobs
from gazebench.report.paper import stride_by_context
from gazebench.report.study import Study
from gazebench.report.table import Table
from gazebench.report.words import Entry
from gazebench.results.sweeps import read_sweep
from gazebench.store.keys import checksum
from tests.report.sweeps import column, declared, losses, make_sweep, sums, table

ODD = "_my <b>$x$ & 100% é \\bad"
CITATION = "@misc{some_data2024,\n  key = {Some},\n  title = {Some data}\n}"


def outputs(folder):
    paths = [
        *folder.glob("*.html"),
        *folder.glob("*.csv"),
        *folder.glob("*.tex"),
        *folder.glob("figures/*"),
        *folder.glob("tables/*"),
    ]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def python(code, *arguments, **environment):
    command = [
        sys.executable,
        "-c",
        f"import sys, pathlib\nfrom gazebench.report import write_report\n{code}",
    ]
    return subprocess.run(
        [*command, *arguments], env=os.environ | environment, check=True, capture_output=True
    )


def everything(p):
    metrics = {"ind/bits_per_s": 9.0, "distortion/ind_rms_deg": 1.0, "source/top10_share": 0.3}
    metrics |= {f"source/kn_bits_{order}": 5.0 / order for order in range(1, 6)}
    metrics |= {f"probe/motion_ood_{kind}f1": 0.5 for kind in ("", "untrained_", "chance_")}
    metrics |= {f"activity/ood_balanced_accuracy_{size}": 0.5 for size in (5, 20, 80)}
    people = ["Zoë", "P77"]
    confusion = [
        row._replace(predicted="walk") for row in sums("activity/ood_confusion", 1, people, label="read")
    ]
    scores = losses(people, ind_gain=0.1, ood_gain=0.2) + confusion
    return {"scores": scores, "metrics": metrics | {"forecast/ood_age_ms": 50}, "citations": [CITATION]}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    axes = {"tokenizer.delta_stride_ms": [40, 80], "model.context_len": [16]}
    about = {"simulated": True, "scored": "validation", "answer": "forecast/{domain}_gain"}
    folder = make_sweep(tmp_path_factory.mktemp("drawn"), axes, everything, source=ODD, about=about)
    write_report(folder)
    return folder


def test_figures_fit_the_axes_and_embed_truetype(drawn):
    figures = {name: content for name, content in outputs(drawn).items() if name.startswith("figures")}
    expected = (
        "activity_confusion comparison costs few_labels health kneser_ney leaderboard occupancy "
        "paired paired_2 probes rate_distortion stride_by_context"
    )
    assert sorted(figures) == [f"figures/{name}.pdf" for name in expected.split()]
    assert all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in figures.values())


def test_simulated_and_validation_results_are_labelled_everywhere(drawn):
    page, label = (drawn / "report.html").read_text("utf-8"), "Simulated data. Scored on validation data"
    assert page.count(f"{label}</text>") == page.count("<svg") > 0
    assert page.count("(simulated data; scored on validation data)") == page.count("<table") > 0
    assert all(label in path.read_text("utf-8") for path in drawn.glob("tables/*"))


def test_names_stay_text_and_ids_stay_out(drawn):
    files = outputs(drawn)
    page = files["report.html"].decode()
    assert "<b>" not in page and column(page, "regret", "Transfer")[0] == f"{ODD} → b"
    assert "_my &lt;b&gt;$x$ &amp; 100% é \\bad → b</text>" in page  # a legend, not read as mathtext
    latex = r"\_my \textless{}b\textgreater{}\$x\$ \& 100\% é \textbackslash{}bad $\rightarrow$ b"
    assert latex in files["tables/regret.tex"].decode()
    assert pl.read_csv(files["results.csv"])["source"][0] == ODD
    assert not any(b"P77-R1" in content or "Zoë".encode() in content for content in files.values())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_tables_compile_in_two_columns(drawn, tmp_path):
    rows = [[Entry(f"[{index}] 注视 Dąb", ("a note",)), "1.0"] for index in range(70)]
    long = Table("long", "Ω", "", ["Setting", "Value"], rows, names=1).latex([], {})
    tables = "".join(rf"\input{{{path}}}\clearpage" for path in drawn.glob("tables/*")) + long
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    text = rf"\input{{{drawn}/methods}}{tables}\bibliographystyle{{plain}}\bibliography{{{drawn}/references}}"
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{text}\end{{document}}", "utf-8")
    for command in (["pdflatex", "-halt-on-error", "all.tex"], ["bibtex", "all"]):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "all.bbl").read_text().count("bibitem") == 2
    log = (tmp_path / "all.log").read_text(errors="replace").partition("tables/")[2]
    assert "Overfull \\hbox" not in log and "too large" not in log
    assert long.count("注视") == 70


def test_only_the_section_on_the_paper_names_a_shipped_metric():
    names = {name for metric in declared().values() for name in (metric.name, metric.family) if name}
    files = [path for path in Path(page_module.__file__).parent.iterdir() if path.is_file()]
    naming = {path.name for path in files if any(name in path.read_text("utf-8") for name in names)}
    assert naming == {"paper.py", "paper.yaml"}


def test_each_stride_has_its_own_scale(tmp_path):
    folder = make_sweep(tmp_path, {"tokenizer.delta_stride_ms": [40, 80], "model.context_len": [8, 16]})
    sweep = read_sweep(folder)
    plot, _horizons = stride_by_context(Study(sweep, load_jobs(folder, sweep)))
    assert [(axes.get_title(), axes.lines[0].get_xdata().tolist()) for axes in plot.figure.axes] == [
        ("ang_delta, stride 40 ms", [8, 16]),
        ("ang_delta, stride 80 ms", [8, 16]),
    ]


def test_a_chart_draws_each_value_in_its_row_and_says_what_it_cuts():
    entries = [
        Entry(value=index, bar=(index - 1, index + 2), notes=("odd",) * (index == 3)) for index in range(25)
    ]
    (plot,) = chart("name", "", [Mark(Panel("x"), "", f"row {own.value}", own) for own in entries])
    (axes,) = plot.figure.axes
    hollow, filled = axes.lines[:2]
    assert hollow.get_xydata().tolist() == [[3, 3]] and len(filled.get_xdata()) == 19
    assert axes.collections[0].get_segments()[5].tolist() == [[4, 5], [7, 5]]
    assert axes.get_yticklabels()[5].get_text() == "row 5" and "first 20 rows" in plot.caption


def test_the_methods_paragraph_follows_the_settings_that_ran(report):
    page = report(
        {"tokenizer.grid": ["[12,9]"], "seed": [0, 1]},
        lambda p: {
            "citations": [CITATION],
            "config": {"tokenizer.grid": [12, 9], "target.noise_deg": 2, "model.init": "/home/anna/run"},
        },
    )
    for fact in (
        "gazebench 9.9",
        "[@some_data2024]",
        "grid=[12,9]",
        "noise_deg=2",
        "init=(withheld)",
        "100 to 101 steps on cpu",
        "2 seeds",
        "It was measured.",
    ):
        assert fact in page.partition('<h2 id="methods">')[2]


def test_files_of_the_users_are_neither_replaced_nor_removed(tmp_path, undrawn):
    mine = {"results.csv": b"mine", "figures/setup.pdf": b"mine", "tables/mine.tex": b"mine"}
    for name, content in mine.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert write_report(make_sweep(tmp_path, {"tokenizer": ["x", "y"]})).beside == {
        "results.csv": "results.new.csv"
    }
    mine["tables/paired.tex"] = b"edited"
    (tmp_path / "tables/paired.tex").write_bytes(b"edited")
    write_report(make_sweep(tmp_path, {"tokenizer": ["x"]}))
    assert {name: (tmp_path / name).read_bytes() for name in mine} == mine
    assert not (tmp_path / "tables/leaderboard.tex").exists()  # ours, and stale


def test_a_sweep_of_format_1_gets_a_new_report_in_place_of_its_own(tmp_path, undrawn):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored/v1/sweep", tmp_path / "sweep")
    plan = json.loads((folder / "sweep.json").read_bytes())
    plan["command"] += " target.root=/home/anna/gaze dataset.root=bert --config-dir /home/carl"
    plan["axes"], plan["jobs"][0]["params"] = ["target.root"], {"target.root": "anna"}
    (folder / "sweep.json").write_text(json.dumps(plan))
    (folder / "tables").mkdir()
    for name in (old := ["report.html", "tables/gone.tex"]):
        (folder / name).write_bytes(b"old")
    (folder / ".report.json").write_text(
        json.dumps({"key": "", "checksums": dict.fromkeys(old, checksum(b"old"))})
    )
    written = write_report(folder)
    assert not written.beside and not (folder / "tables/gone.tex").exists()
    regret = json.loads(next(folder.glob("jobs/*/metrics.json")).read_bytes())["regret/raw"]
    assert column(written.page.read_text("utf-8"), "regret", "Regret (bits/token)") == [f"{regret:.3f}"]
    everything = b"".join(outputs(folder).values()) + json.dumps(written.summary).encode()
    assert not re.search(b"anna|bert|carl", everything) and b"target.root=value 1" in everything


def test_another_process_and_folder_give_the_same_bytes(drawn, tmp_path):
    copy = shutil.copytree(drawn, tmp_path / "copy", ignore=shutil.ignore_patterns("figures", "report.html"))
    python("write_report(pathlib.Path(sys.argv[1]))", copy, PYTHONHASHSEED="7")
    assert outputs(copy) == outputs(drawn)


def test_reuse_imports_nothing_heavy(drawn):
    heavy = "{'matplotlib', 'torch', 'hydra', 'mlflow'} & set(sys.modules)"
    assert (
        python(f"write_report(pathlib.Path(sys.argv[1]), reuse=True)\nprint(*{heavy})", drawn).stdout.split()
        == []
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "tables/regret.tex").unlink(),
        lambda folder: (folder / "report.html").unlink(),
        lambda folder: (folder / "jobs/0/losses.parquet").write_text("damaged"),
        lambda folder: (folder / "jobs/1/error.txt").write_text("failed"),
        lambda folder: make_sweep(folder, {"seed": [0, 1]}),
        lambda folder: make_sweep(folder, {"seed": [0, 1]}, lambda p: None, population_std=True),
    ],
)
def test_reuse_rebuilds_after_a_change_and_only_then(tmp_path, undrawn, monkeypatch, change):
    write_report(make_sweep(tmp_path, {"seed": [0, 1]}, lambda p: None if p["seed"] else {}))
    calls, render = [], page_module.render
    monkeypatch.setattr("gazebench.report.render", lambda *arguments: calls.append(1) or render(*arguments))
    write_report(tmp_path, reuse=True)
    assert not calls
    change(tmp_path)
    write_report(tmp_path, reuse=True)
    assert calls


def test_results_csv_has_a_row_for_every_planned_job(tmp_path, undrawn):
    outcomes = {"b": {}, "=c": "diverged", "d": None}
    write_report(
        make_sweep(
            tmp_path, {"target": list(outcomes), "direction": ["reverse"]}, lambda p: outcomes[p["target"]]
        )
    )
    assert pl.read_csv(tmp_path / "results.csv")[
        "swept.target", "source", "target", "status", "regret/raw"
    ].rows() == [
        ("b", "b", "a", "finished", 0.5),
        ("'=c", "'=c", "a", "failed", None),
        ("d", "d", "a", "unfinished", None),
    ]


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("KeyError: 'anna'\n\nTraceback", "KeyError: (withheld)"),
        ("OSError: /data/anna/gaze.csv is gone", "OSError: (withheld) is gone"),
        ("ValueError: bad row in P01-R02: 3 columns", "ValueError: bad row in (withheld): 3 columns"),
        ("ind/bits came out as nan by step 200.", "ind/bits came out as nan by step 200."),
    ],
)
def test_a_sweep_where_every_job_failed(tmp_path, error, shown):
    page = write_report(make_sweep(tmp_path, {"seed": [0, 1]}, lambda p: error)).page.read_text("utf-8")
    assert [(row["Cause"], row["Jobs"]) for row in table(page, "holes")] == [(f"Failed: {shown}", "2")]
    assert "0 of 2 jobs finished; 2 failed" in page


def test_ids_known_from_other_jobs_and_exclusions_are_withheld(report):
    page = report(
        {"dataset.exclude": ["[bert]", "[carl]"]},
        lambda p: (
            {"scores": losses(["anna"])} if "bert" in p["dataset.exclude"] else "No gaze from anna today"
        ),
    )
    assert column(page, "holes", "Cause") == ["Failed: No gaze from (withheld) today"]
    assert "bert" not in page and "carl" not in page


def test_a_root_that_is_a_plain_name_is_withheld_from_a_failure(tmp_path, undrawn):
    make_sweep(tmp_path, {"seed": [0]}, lambda p: "DataError: no usable recording in anna")
    (tmp_path / "jobs/0/config.yaml").write_text("dataset:\n  root: anna\n")
    assert "anna" not in write_report(tmp_path).page.read_text("utf-8")


def test_no_label_loses_a_swept_value():
    label = ", ".join(f"a_long_setting_{number}=0.{number}" for number in range(12))
    assert wrapped(label).split() == label.split()
