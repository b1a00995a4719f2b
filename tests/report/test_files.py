import os
import shutil
import subprocess
import sys

import polars as pl
import pytest

from gazebench.report import page as page_module
from gazebench.report import write_report
from tests.report.sweeps import column, losses, make_sweep, table

ODD = "_my <b>$x$ & 100% é \\bad"


def outputs(folder):
    paths = [
        *folder.glob("*.html"),
        *folder.glob("*.csv"),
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
    metrics = {"ind/bits_per_s": 9.0, "distortion/ind_rms_deg": 1.0, "source/entropy": 3.0}
    metrics |= {f"source/kn_bits_{order}": 5.0 / order for order in range(1, 6)}
    metrics |= {
        f"probe/motion_{d}_{kind}f1": 0.5 for d in ("ind", "ood") for kind in ("", "untrained_", "chance_")
    }
    return {"losses": losses(["Zoë", "P77"], ind_gain=0.1, ood_gain=0.2), "metrics": metrics}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    axes = {"tokenizer.delta_stride_ms": [40, 80], "model.context_len": [16, 32]}
    about = {"simulated": True, "scored": "validation"}
    folder = make_sweep(tmp_path_factory.mktemp("drawn"), axes, everything, source=ODD, about=about)
    write_report(folder)
    return folder


def test_figures_fit_the_axes_and_embed_truetype(drawn):
    figures = {name: content for name, content in outputs(drawn).items() if name.startswith("figures")}
    expected = (
        "comparison health kneser_ney leaderboard occupancy paired probes rate_distortion stride_by_context"
    )
    assert sorted(figures) == [f"figures/{name}.pdf" for name in expected.split()]
    assert all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in figures.values())


def test_simulated_and_validation_results_are_labelled_everywhere(drawn):
    page, label = (drawn / "report.html").read_text("utf-8"), "Simulated data. Scored on validation data"
    assert page.count(label) == page.count("<svg") > 0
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
def test_the_tables_compile(drawn, tmp_path):
    tables = "".join(path.read_text("utf-8") + r"\clearpage" for path in drawn.glob("tables/*"))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}"
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{tables}\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_another_process_and_folder_give_the_same_bytes(drawn, tmp_path):
    copy = shutil.copytree(drawn, tmp_path / "copy", ignore=shutil.ignore_patterns("figures", "report.html"))
    python("write_report(pathlib.Path(sys.argv[1]))", copy, PYTHONHASHSEED="7")
    assert outputs(copy) == outputs(drawn)


def test_reuse_imports_nothing_heavy(drawn):
    heavy = "{'matplotlib', 'polars', 'torch', 'hydra', 'mlflow'} & set(sys.modules)"
    assert (
        python(f"write_report(pathlib.Path(sys.argv[1]), reuse=True)\nprint(*{heavy})", drawn).stdout.split()
        == []
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "tables/regret.tex").write_text("cut"),
        lambda folder: (folder / "report.html").unlink(),
        lambda folder: (folder / "tables/old.tex").write_text("stale"),
        lambda folder: (folder / "jobs/0/losses.parquet").write_text("damaged"),
        lambda folder: (folder / "jobs/1/error.txt").write_text("failed"),
        lambda folder: make_sweep(folder, {"seed": [0, 1]}),
        lambda folder: make_sweep(folder, {"seed": [0, 1]}, lambda p: None, population_std=True),
    ],
)
def test_reuse_rebuilds_after_a_change_and_only_then(tmp_path, undrawn, monkeypatch, change):
    write_report(make_sweep(tmp_path, {"seed": [0, 1]}, lambda p: None if p["seed"] else {}))
    calls, render = [], page_module.render
    monkeypatch.setattr(page_module, "render", lambda *arguments: calls.append(1) or render(*arguments))
    write_report(tmp_path, reuse=True)
    assert not calls
    change(tmp_path)
    write_report(tmp_path, reuse=True)
    assert calls and not (tmp_path / "tables/old.tex").exists()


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
    page = write_report(make_sweep(tmp_path, {"seed": [0, 1]}, lambda p: error)).read_text("utf-8")
    assert [(row["Cause"], row["Jobs"]) for row in table(page, "holes")] == [(f"Failed: {shown}", "2")]
    assert "0 of 2 jobs finished; 2 failed" in page


def test_ids_known_from_other_jobs_and_exclusions_are_withheld(report):
    page = report(
        {"dataset.exclude": ["[bert]", "[carl]"]},
        lambda p: (
            {"losses": losses(["anna"])} if "bert" in p["dataset.exclude"] else "No gaze from anna today"
        ),
    )
    assert column(page, "holes", "Cause") == ["Failed: No gaze from (withheld) today"]
    assert "bert" not in page and "carl" not in page
